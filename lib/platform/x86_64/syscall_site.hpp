#pragma once

#include <ucontext.h>

#include <optional>

#include "base/range.hpp"

namespace gcm::os {

inline constexpr std::size_t kSyscallInstructionSize = 2;

// `address` must be in mapped code.
bool is_syscall_instruction(Address address);

// The number of the system call that has just returned to `site + 2`. The kernel does not tell a
// signal handler, so the value of rax is traced back through the preceding instructions to a
// constant, a preserved register or a stack slot, and from a leaf function into its caller.
std::optional<long> find_syscall_number(Address site, const mcontext_t& registers);

}  // namespace gcm::os
