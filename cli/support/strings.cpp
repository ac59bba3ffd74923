#include "support/strings.hpp"

#include <cstdlib>
#include <format>
#include <ranges>

namespace gcm::cli {

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (const auto piece : std::views::split(text, separator)) pieces.emplace_back(piece);
  return pieces;
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const auto first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

std::string_view file_name_of(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string_view unversioned_name_of(std::string_view path) {
  const std::string_view name = file_name_of(path);
  const auto suffix = name.find(".so.");
  return suffix == std::string_view::npos ? name : name.substr(0, suffix + 3);
}

std::string hexadecimal(std::string_view bytes) {
  std::string digits;
  for (const unsigned char byte : bytes) digits += std::format("{:02x}", byte);
  return digits;
}

std::string_view environment_value(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::string printable(std::string_view text) {
  // The debug format does the escaping, but also adds quotes and escapes those within.
  const std::string quoted = std::format("{:?}", text);
  std::string result;
  for (std::size_t i = 1; i + 1 < quoted.size(); ++i) {
    if (quoted[i] == '\\' && (quoted[i + 1] == '"' || quoted[i + 1] == '\\')) ++i;
    result += quoted[i];
  }
  return result;
}

}  // namespace gcm::cli
