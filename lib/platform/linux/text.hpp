// Reading the kernel's small text files, without allocating.
#pragma once

#include <fcntl.h>

#include <algorithm>
#include <charconv>
#include <span>
#include <string_view>

#include "base/function_ref.hpp"
#include "platform/linux/system_calls.hpp"

namespace gcm::os {

// Returns the number of bytes read, at most one less than the buffer holds, or a negated errno.
inline long read_file(int directory, const char* path, std::span<char> buffer) {
  const long file = sys::openat(directory, path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return file;
  const long size = sys::read(static_cast<int>(file), buffer.data(), buffer.size() - 1);
  sys::close(static_cast<int>(file));
  buffer[std::max(size, 0L)] = '\0';
  return size;
}

// Visits each line from the start of the file. False on a read error. Needs 16 KiB of stack.
bool for_each_line(int descriptor, FunctionRef<void(std::string_view)> visit);

// Splits a line into fields, from the left.
class Fields {
 public:
  explicit Fields(std::string_view text) : rest_(text) {}

  // The text up to `separator`, which is dropped.
  std::string_view until(char separator) {
    const std::string_view field(rest_.begin(), std::ranges::find(rest_, separator));
    rest_.remove_prefix(std::min(field.size() + 1, rest_.size()));
    return field;
  }

  std::string_view word(char separator = ' ') {
    skip_spaces();
    return until(separator);
  }

  // Zero if the field is not a number.
  template <typename T>
  T number(int base = 10, char separator = ' ') {
    const std::string_view field = word(separator);
    T value = 0;
    std::from_chars(field.begin(), field.end(), value, base);
    return value;
  }

  std::string_view rest() {
    skip_spaces();
    return rest_;
  }

 private:
  void skip_spaces() { rest_.remove_prefix(std::min(rest_.find_first_not_of(' '), rest_.size())); }

  std::string_view rest_;
};

}  // namespace gcm::os
