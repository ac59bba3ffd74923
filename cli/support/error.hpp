#pragma once

#include <format>
#include <stdexcept>
#include <string>
#include <utility>

namespace gcm::cli {

enum class ExitStatus : unsigned char {
  kSuccess = 0,
  kNotReclaiming = 1,
  kBadInput = 2,
  kLeaks = 23,
  kCannotRun = 126,
  kNotFound = 127,
};

// A failure that ends the command, with a message for its user.
class Error : public std::runtime_error {
 public:
  template <typename... Args>
  Error(ExitStatus status, std::format_string<Args...> format, Args&&... args)
      : std::runtime_error(std::format(format, std::forward<Args>(args)...)), status_(status) {}

  template <typename... Args>
  explicit Error(std::format_string<Args...> format, Args&&... args)
      : Error(ExitStatus::kBadInput, format, std::forward<Args>(args)...) {}

  [[nodiscard]] ExitStatus status() const { return status_; }

 private:
  ExitStatus status_;
};

}  // namespace gcm::cli
