// A signal ends a blocking transfer early once that has moved some data. After the suspend signal,
// the rest is transferred here.
#pragma once

#include <array>

#include "base/function_ref.hpp"

namespace gcm::os {

// `call` makes system call `number` with `arguments`, and returns -1 on failure. The result is what
// it would have returned without a suspend signal. Any number is allowed.
long complete_transfer(long number, const std::array<long, 6>& arguments, FunctionRef<long()> call);

}  // namespace gcm::os
