// Formatted output without stdio's locks or allocation, so that signal handlers can use it.
#pragma once

#include <array>
#include <climits>
#include <cstdarg>
#include <cstdio>
#include <span>
#include <string_view>

#include "base/function_ref.hpp"
#include "base/range.hpp"
#include "platform/linux/system_calls.hpp"

namespace gcm::os {

// Passes its text to `sink` in one call at destruction, or in several if it exceeds kCapacity.
class TextWriter {
 public:
  using Sink = FunctionRef<void(std::span<const char>)>;
  static constexpr std::size_t kCapacity = 16 * kKiB;

  explicit TextWriter(Sink sink) : sink_(sink) {}
  ~TextWriter() { flush(); }
  TextWriter(const TextWriter&) = delete;
  TextWriter& operator=(const TextWriter&) = delete;

  // Truncates the result to kMaxFormattedSize - 1 bytes.
  [[gnu::format(printf, 2, 3)]] void write(const char* format, ...) {
    if (size_ + kMaxFormattedSize > kCapacity) flush();
    va_list arguments;
    va_start(arguments, format);
    std::vsnprintf(&buffer_[size_], kMaxFormattedSize, format, arguments);
    va_end(arguments);
    size_ += std::string_view{&buffer_[size_]}.size();
  }

 private:
  static constexpr std::size_t kMaxFormattedSize = 512;

  void flush() { sink_({buffer_.data(), std::exchange(size_, 0)}); }

  Sink sink_;
  std::array<char, kCapacity> buffer_;
  std::size_t size_ = 0;
};

// The null-terminated `pattern` with %p replaced by the process id. A path that does not fit is
// truncated beyond PATH_MAX, so that opening it fails.
inline auto expand_output_path(std::string_view pattern) {
  constexpr std::size_t kMaxIdSize = 16;
  std::array<char, PATH_MAX + kMaxIdSize> path{};
  for (std::size_t length = 0; !pattern.empty() && length < PATH_MAX;) {
    const bool is_id = pattern.starts_with("%p");
    length += is_id ? std::snprintf(&path[length], kMaxIdSize, "%d", process_id())
                    : std::snprintf(&path[length], kMaxIdSize, "%c", pattern.front());
    pattern.remove_prefix(is_id ? 2 : 1);
  }
  return path;
}

}  // namespace gcm::os
