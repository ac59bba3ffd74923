#pragma once

#include <unistd.h>

extern "C" void* __libc_stack_end;

namespace gcm::os {

// libc sets `environ` in its constructor, and the first malloc may come before that. The initial
// stack holds argc, the arguments, a null pointer and the environment.
inline char** get_environment() {
  if (environ != nullptr) return environ;
  auto* const arguments = static_cast<char**>(__libc_stack_end) + 1;
  return arguments + *static_cast<const long*>(__libc_stack_end) + 1;
}

}  // namespace gcm::os
