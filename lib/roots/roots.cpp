#include "roots/roots.hpp"

#include <memory>

#include "platform/x86_64/context.hpp"

namespace gcm {

Status Roots::open_files() {
  if (!threads.open() || !mappings.open())
    return make_abort(
        {.code = AbortCode::kProcUnavailable, .error_number = os::Descriptor::get_last_error()});
  memory.open(threads);
  return {};
}

void Roots::close_files() {
  memory.close();
  mappings.close();
  threads.close();
}

void Roots::reset_after_fork() {
  ThreadSuspender::reset_after_fork();
  std::construct_at(&world, threads);
  mappings.reset_after_fork();
  std::construct_at(&stacks_);
  page_attributes.reset_after_fork(protected_ranges);
}

Status Roots::check_fork_advice_is_known() {
  Status status;
  const bool is_listed = mappings.list().for_each_usage([&](const os::MappingUsage& usage) {
    if (usage.is_inherited || usage.shared || usage.anonymous_bytes + usage.swap_bytes == 0) return;
    const MutexLock locked(kernel_roots.lock());
    if (mappings.fork_advised_ranges().contains(usage.range)) return;
    mappings.fork_advised_ranges().add(usage.range);
    status = make_abort({.code = AbortCode::kSnapshotFailed, .address = usage.range.begin});
  });
  return is_listed ? status : make_abort({.code = AbortCode::kMappingListFailed});
}

void Roots::for_each_implicit_root(FunctionRef<void(Address)> visit, bool with_uncollectable) {
  kernel_roots.for_each(visit);
  // No signal frame holds these; suspended threads save their own.
  for (const Address base : os::get_segment_bases()) visit(base);
  const PageMap& page_map = heap_.page_map();

  // A reclaimed block would pass its pages' attributes on to the next.
  page_attributes.for_each_range([&](Range range, bool pins_small_blocks) {
    for (Address at = range.begin; at < range.end;) {
      const auto block = page_map.block_at(at);
      if (block && (pins_small_blocks || block->entry.is_large())) visit(block->range.begin);
      at =
          block ? std::max(block->range.end, at + kGranule) : align_down(at, kPageSize) + kPageSize;
    }
  });

  if (with_uncollectable) heap_.for_each_uncollectable_block(visit);
}

}  // namespace gcm
