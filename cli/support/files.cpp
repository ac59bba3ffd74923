#include "support/files.hpp"

#include <array>
#include <cerrno>
#include <cstring>
#include <fstream>

#include "support/descriptor.hpp"

namespace gcm::cli {

std::string expand_process_id(std::string pattern, std::uint32_t process) {
  for (std::size_t start = 0; (start = pattern.find("%p", start)) != std::string::npos;) {
    pattern.replace(start, 2, std::to_string(process));
  }
  return pattern;
}

void check_writable(const std::filesystem::path& pattern) {
  if (pattern.parent_path().native().contains("%p")) return;
  if (is_directory(pattern)) throw Error("cannot write {}: it is a directory", pattern.native());
  const auto target = exists(pattern) ? pattern : absolute(pattern).parent_path();
  checked(access(target.c_str(), W_OK), "write " + pattern.native());
}

std::string read_file(const std::filesystem::path& path) {
  std::ifstream file{path, std::ios::binary};
  std::string contents;
  std::array<char, 1 << 16> chunk{};
  while (file.read(chunk.data(), chunk.size()).gcount() > 0) {
    contents.append(chunk.data(), file.gcount());
  }
  if (!file.eof()) throw Error("cannot read {}: {}", path.native(), std::strerror(errno));
  return contents;
}

void write_file(const std::filesystem::path& path, std::string_view contents) {
  std::ofstream file{path, std::ios::binary};
  file << contents;
  file.close();
  if (!file) throw Error("cannot write {}: {}", path.native(), std::strerror(errno));
}

}  // namespace gcm::cli
