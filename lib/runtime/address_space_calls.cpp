#include "runtime/address_space_calls.hpp"

#include <sys/mman.h>

#include <atomic>
#include <cerrno>

#include "platform/linux/memory_lock.hpp"
#include "platform/linux/owned_ranges.hpp"
#include "platform/linux/resources.hpp"
#include "platform/linux/seccomp.hpp"
#include "platform/linux/system_calls.hpp"
#include "runtime/runtime.hpp"

namespace gcm {
namespace {

// Shorter runs are not worth a kernel mapping of their own.
constexpr std::size_t kMinPagesForUnmapping = 2 * kPagesPerHugePage;

// Free address space grows by this much between looks at the limits.
constexpr std::size_t kLimitCheckInterval = 32 * kMiB;

// A block of this size is unmapped even without a limit: it is too large to keep pooled.
constexpr std::size_t kMinBlockSizeForUnmapping = 256 * kMiB;

constinit std::atomic<std::size_t> free_bytes_at_last_check = 0;

// With the collector lock held, or no cycle possible.
bool unmap_free_pages(Heap& heap, std::size_t min_pages) {
  bool has_unmapped = false;
  // A mapping of the program's may take their place, and must not be write-protected as heap.
  heap.pages().unmap_free_runs(min_pages, [&](PageRun run) {
    heap.spans().forget_write_protection(run);
    has_unmapped = true;
  });
  // The heap's next growth reserves what its new size calls for.
  if (has_unmapped) os::release_emergency_space();
  free_bytes_at_last_check = heap.pages().get_free_mapped_bytes();
  return has_unmapped;
}

RangeSet get_metadata_ranges(const Heap& heap) {
  RangeSet ranges;
  os::for_each_owned_range([&ranges](Range range) { ranges.add(range); });
  ranges.add(os::get_own_library_range());
  ranges.remove(Range::sized(heap.page_map().zone().begin, kMaxHeapSize));
  return ranges;
}

// mlockall(MCL_CURRENT) for all but the metadata. Returns whether that fits RLIMIT_MEMLOCK.
bool lock_program_memory(Runtime& runtime, int flags) {
  Roots& roots = runtime.collector().roots();
  RangeSet ranges;
  if (!roots.open_files() || !roots.mappings.list().for_each(
                                 [&](const os::Mapping& mapping) { ranges.add(mapping.range); })) {
    return false;
  }
  // Only now, since listing may have mapped more metadata.
  const RangeSet metadata = get_metadata_ranges(runtime.heap());
  for (const Range range : metadata.all()) ranges.remove(range);
  std::size_t bytes = 0;
  for (const Range range : ranges.all()) bytes += range.size();
  rlimit limit{};
  if (os::sys::prlimit(RLIMIT_MEMLOCK, nullptr, &limit) != 0 || bytes > limit.rlim_cur)
    return false;
  // mlockall too ignores pages that cannot be populated.
  for (const Range range : ranges.all())
    os::lock_pages(range, (flags & MCL_ONFAULT) != 0 ? MLOCK_ONFAULT : 0);
  return (flags & MCL_FUTURE) == 0 || os::lock_all_pages(flags & ~MCL_CURRENT) == 0;
}

void note_memory_lock(const Heap& heap, int flags) {
  using enum os::MemoryLock;
  os::memory_lock = (flags & MCL_FUTURE) == 0      ? kNone
                    : os::is_memory_lock_limited() ? kLimited
                                                   : kUnlimited;
  if (os::memory_lock != kLimited) return;
  const RangeSet metadata = get_metadata_ranges(heap);
  for (const Range range : metadata.all()) os::unlock_pages(range);
}

}  // namespace

bool release_address_space(Runtime& runtime) {
  Heap& heap = runtime.heap();
  if (heap.pages().get_free_mapped_bytes() < kMinPagesForUnmapping * kPageSize) return false;
  bool has_unmapped = false;
  const auto release = [&](Address) {
    heap.sweeper().finish();
    has_unmapped = unmap_free_pages(heap, kMinPagesForUnmapping);
  };
  if (!os::confined) {
    runtime.collector().run_locked(release);
  } else if (KernelRoots::may_lock()) {
    release(0);
  }
  return has_unmapped;
}

void after_large_free(Runtime& runtime, std::size_t block_size) {
  const std::size_t free_bytes = runtime.heap().pages().get_free_mapped_bytes();
  const bool is_huge = block_size >= kMinBlockSizeForUnmapping;
  if (free_bytes < free_bytes_at_last_check) free_bytes_at_last_check = free_bytes;
  if (!is_huge && free_bytes < free_bytes_at_last_check + kLimitCheckInterval) return;
  free_bytes_at_last_check = free_bytes;
  if (os::confined || os::is_address_space_limited()) {
    release_address_space(runtime);
  } else if (is_huge) {
    runtime.collector().try_run_locked([&](Address) {
      unmap_free_pages(runtime.heap(), kMinBlockSizeForUnmapping / 2 / kPageSize);
    });
  }
}

void release_address_space_before_fork(Runtime& runtime) {
  const PageHeap& pages = runtime.heap().pages();
  const std::size_t free_bytes = pages.get_free_mapped_bytes();
  if (free_bytes >= kLimitCheckInterval && !os::confined &&
      free_bytes + pages.used_bytes() > os::get_ram_and_swap_bytes() / 2) {
    release_address_space(runtime);
  }
}

long change_memory_lock(Runtime& runtime, int flags, ProgramCall call) {
  Heap& heap = runtime.heap();
  bool is_between_cycles = false;
  const auto shrink = [&] {
    is_between_cycles = true;
    if (flags == 0) return;
    unmap_free_pages(heap, 1);
    os::release_emergency_space();
  };
  const auto lock = [&] {
    if (call() == 0) return 0L;
    if (errno != ENOMEM || (flags & MCL_CURRENT) == 0 || !is_between_cycles) return -1L;
    return lock_program_memory(runtime, flags) ? 0L : -1L;
  };
  return call_between_cycles(runtime, shrink, lock, [&](long result) {
    if (result == 0) note_memory_lock(heap, flags);
  });
}

}  // namespace gcm
