// Pins, and ranges that are not roots.

#include <gcmalloc.h>

#include "api/support.hpp"

using namespace gcm;
using namespace gcm::api;

namespace {

int change_roots(const void* start, std::size_t size, void (MappingRoots::*change)(Range)) {
  const Range range = Range::sized(address_of(start), size);
  if (range.empty() || range.overlaps(Runtime::get().heap().page_map().zone()))
    return to_status(size == 0, EINVAL);
  return to_status(get_collector().run_locked(
                       [&](Address) { (get_collector().roots().mappings.*change)(range); }),
                   ENOTSUP);
}

}  // namespace

int gcm_pin(const void* block) { return to_status(get_references().pins().pin(block), EINVAL); }
int gcm_unpin(const void* block) { return to_status(get_references().pins().unpin(block), EINVAL); }

int gcm_exclude_roots(const void* start, size_t size) {
  return change_roots(start, size, &MappingRoots::exclude);
}

int gcm_include_roots(const void* start, size_t size) {
  return change_roots(start, size, &MappingRoots::include);
}
