// Root ranges, and the calls that a root-pushing hook or a mark procedure makes.

#include <gcmalloc.h>

#include <cstdlib>
#include <utility>

#include "libgc.hpp"

using namespace libgc;

extern "C" {
LIBGC constinit void (*GC_push_other_roots)() = [] {};
}

namespace {

struct RootRange {
  Range range;
  RootRange* next;
};

// The added ranges that lie in collectable blocks; all other memory is a root already. Guarded by
// the allocation lock, which a pause implies.
constinit RootRange* root_ranges = nullptr;

void remove_root_ranges(Range outer) {
  RootRange* removed = nullptr;
  {
    const AllocationLock locked;
    for (RootRange** link = &root_ranges; *link != nullptr;) {
      if (RootRange* entry = *link; outer.contains(entry->range)) {
        *link = std::exchange(entry->next, removed);
        removed = entry;
      } else {
        link = &entry->next;
      }
    }
  }
  while (removed != nullptr) std::free(std::exchange(removed, removed->next));
}

}  // namespace

void libgc::push_range(Range range) {
  if (!adapter::push(range))
    abort_with_error("only a mark procedure or GC_push_other_roots may push pointers");
}

void libgc::push_roots() {
  for (const RootRange* entry = root_ranges; entry != nullptr; entry = entry->next)
    push_range(entry->range);
  if (const auto hook = load(GC_push_other_roots)) hook();
}

extern "C" {

LIBGC_ACCESSORS(push_other_roots, GC_push_other_roots)

LIBGC void GC_add_roots(void* begin, void* end) {
  const Range range{address_of(begin), address_of(end)};
  if (range.empty() || adapter::find_block(begin).empty()) return;
  auto* entry = static_cast<RootRange*>(std::malloc(sizeof(RootRange)));
  if (entry == nullptr) abort_with_error("GC_add_roots(%p, %p): out of memory", begin, end);
  remove_root_ranges(range);
  const AllocationLock locked;
  *entry = {range, std::exchange(root_ranges, entry)};
}

LIBGC void GC_remove_roots(void* begin, void* end) {
  remove_root_ranges({address_of(begin), address_of(end)});
}

LIBGC void GC_clear_roots() { remove_root_ranges({0, ~Address{0}}); }

LIBGC void GC_exclude_static_roots(void* begin, void* end) {
  if (gcm_exclude_roots(begin, address_of(end) - address_of(begin)) != 0)
    warn("GC Warning: gcmalloc cannot exclude the range at %#lx\n", address_of(begin));
}

// All memory outside collectable blocks is visible.
LIBGC void* GC_is_visible(void* pointer) { return pointer; }

LIBGC void GC_push_all(void* begin, void* end) { push_range({address_of(begin), address_of(end)}); }

LIBGC_ALIAS(GC_push_all_eager, GC_push_all);

LIBGC void GC_push_conditional(void* begin, void* end, int /*includes_clean_pages*/) {
  GC_push_all(begin, end);
}

// Unlike libgc's, this also scans the block.
LIBGC void GC_set_mark_bit(const void* block) {
  push_range(Range::sized(address_of(&block), sizeof block));
}

LIBGC void* GC_mark_and_push(void* pointer, void* stack_top, void* /*stack_limit*/,
                             void** /*source*/) {
  GC_set_mark_bit(pointer);
  return stack_top;
}

}  // extern "C"
