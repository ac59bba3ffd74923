#pragma once

#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <string_view>

#include "support/error.hpp"

namespace gcm::cli {

// Passes on the result of a system call, or throws "cannot <action>: <cause>".
template <typename Result>
Result checked(Result result, std::string_view action) {
  if (result < 0) throw Error("cannot {}: {}", action, std::strerror(errno));
  return result;
}

class Descriptor {
 public:
  Descriptor(long opened, std::string_view action)
      : number_(static_cast<int>(checked(opened, action))) {}
  ~Descriptor() { close(number_); }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  [[nodiscard]] int number() const { return number_; }

 private:
  int number_;
};

}  // namespace gcm::cli
