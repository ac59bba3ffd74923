// Blocks of each kind, and block lookup.

#include <gcmalloc.h>

#include <bit>

#include "api/support.hpp"

using namespace gcm;
using gcm::api::allocate;

namespace {

static_assert(BlockKind{GCM_SCANNED} == BlockKind::kScanned &&
              BlockKind{GCM_POINTER_FREE} == BlockKind::kPointerFree &&
              BlockKind{GCM_UNCOLLECTABLE} == BlockKind::kUncollectable);

[[gnu::always_inline]] inline Range find_program_range(const void* pointer) {
  return api::find_program_range(pointer, [](BlockKind) { return true; });
}

}  // namespace

void* gcm_malloc_pointer_free(size_t size) { return allocate(size, 1, BlockKind::kPointerFree); }
void* gcm_malloc_uncollectable(size_t size) { return allocate(size, 1, BlockKind::kUncollectable); }

void* gcm_aligned_malloc(size_t size, size_t alignment, gcm_kind kind) {
  if (!std::has_single_bit(alignment) || static_cast<unsigned>(kind) > GCM_UNCOLLECTABLE)
      [[unlikely]] {
    errno = EINVAL;
    return nullptr;
  }
  return allocate(size, alignment, static_cast<BlockKind>(kind));
}

void* gcm_base(const void* pointer) { return pointer_to(find_program_range(pointer).begin); }

size_t gcm_size(const void* pointer) {
  const Range block = find_program_range(pointer);
  if (block.empty()) return 0;
  const PageMap& page_map = Runtime::get().heap().page_map();
  const bool has_back_reference = is_movable(page_map.entry(page_map.page_at(block.begin)).kind);
  return has_back_reference ? block.size() - sizeof(Address) : get_usable_size(block.size());
}
