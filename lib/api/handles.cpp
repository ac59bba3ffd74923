#include "runtime/handles.hpp"

#include <gcmalloc.h>

#include <cerrno>

gcm_handle gcm_handle_malloc(size_t size, gcm_kind kind) {
  if (kind != GCM_SCANNED && kind != GCM_POINTER_FREE) [[unlikely]] {
    errno = EINVAL;
    return nullptr;
  }
  return static_cast<gcm_handle>(gcm::allocate_handle(
      size, kind == GCM_SCANNED, gcm::address_of(__builtin_return_address(0))));
}

void gcm_handle_free(gcm_handle handle) {
  if (handle != nullptr) gcm::free_handle(handle);
}
