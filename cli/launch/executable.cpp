#include "launch/executable.hpp"

#include <elf.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <optional>
#include <string>

#include "launch/sanitizer.hpp"
#include "support/error.hpp"
#include "support/strings.hpp"

namespace gcm::cli {
namespace {

namespace fs = std::filesystem;

// The kernel's limits on "#!" lines.
constexpr std::size_t kShebangBytes = 256;
constexpr int kMaxInterpreters = 5;

// The error that execve would give for this file's name, type and permissions, or 0.
int get_execution_error(const fs::path& file) {
  struct stat status{};
  if (stat(file.c_str(), &status) != 0) return errno;
  if (S_ISDIR(status.st_mode)) return EISDIR;
  return S_ISREG(status.st_mode) && access(file.c_str(), X_OK) == 0 ? 0 : EACCES;
}

void require_executable(const fs::path& file, std::string_view description) {
  if (const int error = get_execution_error(file); error != 0) {
    throw Error(error == ENOENT ? ExitStatus::kNotFound : ExitStatus::kCannotRun, "{}: {}",
                description, std::strerror(error));
  }
}

template <typename T>
std::optional<T> read_at(std::ifstream& file, std::uint64_t offset) {
  T value{};
  file.seekg(static_cast<std::streamoff>(offset));
  if (!file.read(reinterpret_cast<char*>(&value), sizeof value)) return std::nullopt;
  return value;
}

std::optional<std::string_view> find_linking_error(const fs::path& program) {
  constexpr std::string_view kCorruptHeaders = "its ELF headers are damaged";
  std::ifstream file{program, std::ios::binary};
  const auto header = read_at<Elf64_Ehdr>(file, 0);
  if (!header) return kCorruptHeaders;
  if (header->e_ident[EI_CLASS] == ELFCLASS32) return "it is a 32-bit program";
  if (header->e_machine != EM_X86_64) return "it is not an x86-64 program";
  for (unsigned i = 0; i < header->e_phnum; ++i) {
    const auto segment = read_at<Elf64_Phdr>(file, header->e_phoff + (i * sizeof(Elf64_Phdr)));
    if (!segment) return kCorruptHeaders;
    if (segment->p_type != PT_INTERP) continue;
    std::string linker;
    std::getline(file.seekg(static_cast<std::streamoff>(segment->p_offset)), linker, '\0');
    if (linker.contains("ld-musl")) return "it uses musl rather than glibc";
    return std::nullopt;
  }
  // Run as a command, the dynamic linker has no interpreter, yet it preloads.
  if (program.filename().native().starts_with("ld-linux")) return std::nullopt;
  return "it is statically linked";
}

std::optional<std::string_view> find_privilege_error(const fs::path& program) {
  const fs::perms mode = fs::status(program).permissions();
  const auto has = [mode](fs::perms bits) { return (mode & bits) == bits; };
  if (has(fs::perms::set_uid)) return "it is setuid";
  if (has(fs::perms::set_gid | fs::perms::group_exec)) return "it is setgid";
  if (getxattr(program.c_str(), "security.capability", nullptr, 0) > 0) {
    return "it has file capabilities";
  }
  return std::nullopt;
}

// The program that a script really runs, looking through "#!/usr/bin/env NAME".
fs::path find_interpreter(const fs::path& script, std::string_view head) {
  std::string_view line = head.substr(2, head.find('\n') - 2);
  if (line.ends_with('\r')) {
    throw Error(ExitStatus::kCannotRun, "{}: its #! line ends in a carriage return",
                script.native());
  }
  line = trim(line);
  const std::string_view name = line.substr(0, line.find_first_of(" \t"));
  if (name.empty()) return "/bin/sh";
  require_executable(name, std::format("{}: bad interpreter {}", script.native(), name));
  const std::string_view argument = trim(line.substr(name.size()));
  const bool names_command = !argument.empty() && !argument.starts_with('-') &&
                             argument.find_first_of(" \t=") == std::string_view::npos;
  return file_name_of(name) == "env" && names_command ? find_command(argument) : name;
}

std::string read_head(const fs::path& program) {
  std::array<char, kShebangBytes> head{};
  std::ifstream file{program, std::ios::binary};
  return {head.data(), static_cast<std::size_t>(file.read(head.data(), head.size()).gcount())};
}

}  // namespace

fs::path find_command(std::string_view name) {
  if (name.contains('/')) {
    require_executable(name, name);
    return name;
  }
  const std::string_view search_path = environment_value("PATH");
  std::optional<fs::path> denied;
  for (const auto directory : split(search_path.empty() ? "/bin:/usr/bin" : search_path, ':')) {
    fs::path candidate = fs::path{directory.empty() ? "." : directory} / name;
    if (get_execution_error(candidate) == 0) return candidate;
    if (std::error_code ignored; !denied && fs::is_regular_file(candidate, ignored)) {
      denied = candidate;
    }
  }
  if (denied) require_executable(*denied, denied->native());
  throw Error(ExitStatus::kNotFound, "{}: command not found", name);
}

fs::path require_preloadable(const fs::path& program) {
  fs::path file = program;
  std::string head = read_head(file);
  for (int depth = 0; head.starts_with("#!"); ++depth) {
    if (depth == kMaxInterpreters) {
      throw Error(ExitStatus::kCannotRun, "{}: too many levels of #! interpreters",
                  program.native());
    }
    file = find_interpreter(file, head);
    head = read_head(file);
  }
  auto error = find_privilege_error(file);
  if (!error && head.starts_with(ELFMAG)) error = find_linking_error(file);
  std::string sanitizer_error;
  if (!error && head.starts_with(ELFMAG)) {
    if (const auto sanitizer = find_sanitizer(file))
      error = sanitizer_error =
          std::format("it is built with {}, which has its own malloc", *sanitizer);
  }
  if (!error) return file;
  const std::string role =
      file == program ? "" : std::format(", the interpreter of {}", program.native());
  throw Error(ExitStatus::kCannotRun, "cannot preload into {}{}: {}", file.native(), role, *error);
}

}  // namespace gcm::cli
