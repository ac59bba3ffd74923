#include "runtime/handles.hpp"

#include <algorithm>

#include "heap/movable.hpp"
#include "platform/linux/log.hpp"
#include "runtime/fast_path.hpp"
#include "runtime/runtime.hpp"

namespace gcm {
namespace {

[[gnu::always_inline]] inline void* allocate_handle_part(std::size_t size, BlockKind kind,
                                                         Address caller) {
  if (CacheBin* bin = fast_path::bin_with_block(size, kind)) [[likely]] {
    return bin->pop(caller);
  }
  return Runtime::get().allocator().allocate({.size = size, .caller = caller, .kind = kind});
}

void free_handle_part(void* block) {
  if (!fast_path::try_free(block)) Runtime::get().allocator().free(block);
}

}  // namespace

void* allocate_handle(std::size_t size, bool is_scanned, Address caller) {
  const std::size_t request = movable::request_for(std::min(size, kMaxHeapSize));
  const BlockKind fixed_kind = is_scanned ? BlockKind::kScanned : BlockKind::kPointerFree;
  const BlockKind movable_kind = is_scanned ? BlockKind::kMovable : BlockKind::kMovablePointerFree;
  // A large block shares no page, so moving it would gain nothing.
  const bool is_large = class_for(request) == kLargeClass;
  void* block = allocate_handle_part(request, is_large ? fixed_kind : movable_kind, caller);
  if (block == nullptr) return nullptr;
  void* handle = allocate_handle_part(movable::kHandleSize, BlockKind::kHandle, caller);
  if (handle == nullptr) {
    free_handle_part(block);
    return nullptr;
  }
  movable::attach(fast_path::shared.heap.base, handle, block, request);
  return handle;
}

void free_handle(void* handle) {
  const auto found = Runtime::get().heap().page_map().block_at(address_of(handle));
  if (!found || found->entry.kind != BlockKind::kHandle || found->range.begin != address_of(handle))
    os::fatal("gcm_handle_free(%p): the argument is not a handle", handle);
  if (may_be_free(load_site_tag(found->range.end)))
    os::fatal("gcm_handle_free(%p): the handle is already free", handle);
  void* block = *static_cast<void* volatile*>(handle);
  free_handle_part(handle);
  free_handle_part(block);
}

}  // namespace gcm
