#include "watch/process_files.hpp"

#include <fcntl.h>
#include <gelf.h>
#include <unistd.h>

#include <algorithm>
#include <format>
#include <fstream>
#include <iterator>
#include <string>

#include "profiler/protocol.hpp"
#include "support/strings.hpp"

namespace gcm::cli {
namespace {

namespace fs = std::filesystem;

// Zero if the process has ended.
std::uint64_t read_status_field(pid_t process, std::string_view name, int base) {
  std::ifstream status{std::format("/proc/{}/status", process)};
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with(name)) return std::stoull(line.substr(name.size()), nullptr, base);
  }
  return 0;
}

std::vector<fs::path> list_thread_directories(pid_t process) {
  std::vector<fs::path> directories;
  std::error_code error;
  for (fs::directory_iterator entry{std::format("/proc/{}/task", process), error};
       !error && entry != fs::directory_iterator{}; entry.increment(error)) {
    directories.push_back(entry->path());
  }
  return directories;
}

std::vector<pid_t> read_children(const fs::path& thread_directory) {
  std::ifstream list{thread_directory / "children"};
  return {std::istream_iterator<pid_t>{list}, {}};
}

bool has_marker_section(const fs::path& path) {
  if (std::error_code ignored; !fs::is_regular_file(path, ignored)) return false;
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return false;
  elf_version(EV_CURRENT);
  Elf* elf = elf_begin(file, ELF_C_READ, nullptr);
  std::size_t names_index = 0;
  elf_getshdrstrndx(elf, &names_index);
  bool found = false;
  for (Elf_Scn* section = nullptr; !found && (section = elf_nextscn(elf, section)) != nullptr;) {
    GElf_Shdr header{};
    gelf_getshdr(section, &header);
    const char* name = elf_strptr(elf, names_index, header.sh_name);
    found = name != nullptr && std::string_view{name} == GCM_MARKER_SECTION;
  }
  elf_end(elf);
  close(file);
  return found;
}

}  // namespace

bool is_our_descendant(pid_t process) {
  while (process != 0 && process != getpid()) {
    process = static_cast<pid_t>(read_status_field(process, "PPid:", 10));
  }
  return process != 0;
}

std::vector<pid_t> list_own_children() { return read_children("/proc/thread-self"); }

std::vector<pid_t> list_descendants(pid_t process) {
  std::vector<pid_t> descendants;
  for (const fs::path& thread : list_thread_directories(process)) {
    for (const pid_t child : read_children(thread)) {
      descendants.push_back(child);
      descendants.append_range(list_descendants(child));
    }
  }
  return descendants;
}

fs::path find_process_directory(pid_t process) {
  for (const fs::path& thread : list_thread_directories(process)) {
    if (std::error_code ignored; !fs::read_symlink(thread / "exe", ignored).empty()) return thread;
  }
  return std::format("/proc/{}", process);
}

LibraryState get_library_state(const fs::path& process_directory) {
  std::ifstream maps{process_directory / "maps"};
  if (!maps) return errno == EACCES ? LibraryState::kUnknown : LibraryState::kExiting;
  std::vector<std::string> modules;
  for (std::string line; std::getline(maps, line);) {
    const std::size_t path_start = line.find('/');
    if (path_start == std::string::npos) continue;
    const std::string path = line.substr(path_start);
    if (path.starts_with(std::format("/memfd:{}", leaks::kConfinedMappingName))) {
      return LibraryState::kConfined;
    }
    if (line.contains(" r-xp ")) modules.push_back(path);
  }
  if (modules.empty()) return LibraryState::kExiting;
  // The name also identifies a library that an upgrade has deleted.
  const auto has_library_name = [](const std::string& path) {
    return file_name_of(path).starts_with("libgcmalloc.so");
  };
  const auto has_marker = [&](const std::string& path) {
    return has_marker_section((process_directory / "root").concat(path));
  };
  const bool is_loaded = std::ranges::any_of(modules, has_library_name) ||
                         has_marker_section(process_directory / "exe") ||
                         std::ranges::any_of(modules, has_marker);
  return is_loaded ? LibraryState::kLoaded : LibraryState::kAbsent;
}

bool can_receive_request(pid_t process) {
  const auto has_signal = [process](std::string_view field) {
    return (read_status_field(process, field, 16) >> (leaks::kRequestSignal - 1) & 1) != 0;
  };
  return !has_signal("ShdPnd:") && has_signal("SigCgt:");
}

}  // namespace gcm::cli
