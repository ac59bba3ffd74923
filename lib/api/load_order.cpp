// A library that only another library needs is searched after libc. It then replaces nothing, and
// its wrappers find no function to pass calls on to.

#include <dlfcn.h>

#include "platform/linux/log.hpp"

namespace {

// Before the library's other constructors, which would crash.
[[gnu::constructor(101)]] void require_libc_to_come_later() {
  if (dlsym(RTLD_NEXT, "__register_atfork") == nullptr) {
    gcm::os::fatal("loaded after libc; link libgcmalloc.so into the executable, or preload it");
  }
}

}  // namespace
