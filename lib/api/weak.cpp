// A gcm_weak holds a WeakTable::Reference or, with kNoGeneration, a plain pointer to memory outside
// the heap.

#include <gcmalloc.h>

#include "api/support.hpp"

using namespace gcm;
using namespace gcm::api;

gcm_weak gcm_weak_make(const void* pointer) {
  const Range heap = Runtime::get().heap().page_map().zone();
  if (!heap.contains(address_of(pointer))) return {{address_of(pointer), WeakTable::kNoGeneration}};
  const auto [location, generation] = get_references().weak_references().create_reference(pointer);
  return {{location, generation}};
}

void* gcm_weak_get(gcm_weak weak) {
  const auto [location, generation] = weak.opaque;
  return generation == WeakTable::kNoGeneration
             ? pointer_to(location)
             : get_references().weak_references().resolve({location, generation});
}

int gcm_link_slot(void** slot, const void* block) {
  if (slot == nullptr || address_of(slot) % alignof(void*) != 0 ||
      !find_allocated_block(Runtime::get().heap(), block))
    return to_status(false, EINVAL);
  return get_references().short_links().link(slot, block) ? 1 : 0;
}

int gcm_unlink_slot(void** slot) {
  return to_status(get_references().short_links().unlink(slot), EINVAL);
}
