#pragma once

#include <dlfcn.h>

// glibc exports it for leak checkers.
extern "C" void __libc_freeres();

namespace gcm::os {

// Frees the blocks that libc and libstdc++ keep for themselves, and flushes stdio. Call it last in
// exit, with no other thread running.
inline void free_runtime_library_blocks() {
  if (void* free_libstdcxx = dlsym(RTLD_DEFAULT, "_ZN9__gnu_cxx9__freeresEv")) {
    reinterpret_cast<void (*)()>(free_libstdcxx)();
  }
  __libc_freeres();
}

}  // namespace gcm::os
