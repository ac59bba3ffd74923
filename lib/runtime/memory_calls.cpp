#include "runtime/memory_calls.hpp"

#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/uio.h>

#include <atomic>
#include <cerrno>
#include <climits>
#include <span>

#include "platform/linux/process_memory.hpp"
#include "platform/linux/seccomp.hpp"
#include "runtime/address_space_calls.hpp"
#include "runtime/runtime.hpp"

namespace gcm {
namespace {

// Debian's headers predate these.
constexpr int kMadvGuardInstall = 102;
constexpr int kMadvGuardRemove = 103;

constexpr int kDefaultProtection = PROT_READ | PROT_WRITE;

// These keep locks off the paths of a program that uses no such call.
constinit std::atomic<bool> has_page_attributes = false;
constinit std::atomic<bool> has_fork_advice = false;
constinit std::atomic<bool> has_ended_mapping_tracking = false;

struct AttributeChange {
  PageAttribute attribute;
  bool is_set;
  bool may_fault = is_set && PageAttributes::is_protecting(attribute);  // On a marker's load.
};

Range get_pages(long address, long size) {
  return {align_down(address, kSystemPageSize), align_up(address + size, kSystemPageSize)};
}

bool has_attributes(Runtime& runtime, Range pages) {
  if (!has_page_attributes || !KernelRoots::may_lock()) return has_page_attributes;
  Roots& roots = runtime.collector().roots();
  const MutexLock locked(roots.kernel_roots.lock());
  return roots.page_attributes.overlaps(pages);
}

// Whether PageAttributes has to know of `change`.
bool is_relevant(Runtime& runtime, Range pages, AttributeChange change) {
  if (!change.is_set) return has_attributes(runtime, pages);
  if (change.attribute <= PageAttribute::kDontFork) return true;
  // With glibc too, advice on a small block outlives it.
  const auto block = runtime.heap().page_map().block_at(pages.begin);
  return block && block->entry.is_large();
}

// Makes `call` between cycles, and then lets `update` change the attributes of `pages`. It may have
// been applied to some pages even if it fails with ENOMEM.
long change_heap_pages(Runtime& runtime, Range pages, bool may_fault, ProgramCall call,
                       FunctionRef<void(PageAttributes&, long result)> update) {
  Collector& collector = runtime.collector();
  Roots& roots = collector.roots();
  has_page_attributes = true;
  bool is_recorded = false;
  const auto record = [&](long result) {
    const MutexLock locked(roots.kernel_roots.lock());
    update(roots.page_attributes, result);
    roots.page_attributes.update(roots.protected_ranges, pages);
    is_recorded = true;
  };
  const long result = call_between_cycles(runtime, [] {}, call, record);
  if (!is_recorded && os::confined && KernelRoots::may_lock()) record(result);
  if (is_recorded) return result;
  roots.kernel_roots.note_value(pages.begin);
  if (may_fault)
    collector.stop_reclaiming("a signal handler or vfork child made a block unreadable");
  return result;
}

// Otherwise `pages` may lie in a hole that the heap has left for a mapping of the program's.
bool overlaps_span(const PageMap& page_map, Range pages) {
  for (PageIndex page = page_map.page_at(pages.begin); page <= page_map.page_at(pages.end - 1);
       ++page) {
    if (page_map.entry(page).in_use()) return true;
  }
  return false;
}

long change_attributes(Range range, std::initializer_list<AttributeChange> changes,
                       ProgramCall call) {
  Runtime* runtime = Runtime::find();
  if (runtime == nullptr) return call();
  const Range pages = range.clipped_to(runtime->heap().page_map().range());
  if (pages.empty() || !overlaps_span(runtime->heap().page_map(), pages) ||
      std::ranges::none_of(changes,
                           [&](auto change) { return is_relevant(*runtime, pages, change); })) {
    return call();
  }
  const auto update = [&](PageAttributes& attributes, long result) {
    for (const AttributeChange change : changes) {
      if (result >= 0 || (change.is_set && errno == ENOMEM))
        attributes.set(pages, change.attribute, change.is_set);
    }
  };
  return change_heap_pages(*runtime, pages,
                           std::ranges::any_of(changes, &AttributeChange::may_fault), call, update);
}

long change_attribute(Range range, AttributeChange change, ProgramCall call) {
  return change_attributes(range, {change}, call);
}

// A `key` of -1 leaves the key as it is.
long protect_memory(Range pages, int protection, int key, ProgramCall call) {
  if ((protection & PROT_WRITE) == 0)
    Runtime::get().collector().roots().mappings.shared_mappings().note_write_access_revoked(pages);
  const AttributeChange change{.attribute = PageAttribute::kProtection,
                               .is_set = protection != kDefaultProtection,
                               .may_fault = (protection & PROT_READ) == 0};
  if (key == -1) return change_attribute(pages, change, call);
  return change_attributes(pages, {change, {PageAttribute::kProtectionKey, key != 0}}, call);
}

std::optional<AttributeChange> get_attribute_change(int advice) {
  using enum PageAttribute;
  switch (advice) {
    case kMadvGuardInstall:
    case kMadvGuardRemove:
      return {{kGuardRegion, advice == kMadvGuardInstall}};
    case MADV_DONTFORK:
    case MADV_DOFORK:
      return {{kDontFork, advice == MADV_DONTFORK}};
    case MADV_WIPEONFORK:
    case MADV_KEEPONFORK:
      return {{kWipeOnFork, advice == MADV_WIPEONFORK}};
    case MADV_DONTDUMP:
    case MADV_DODUMP:
      return {{kDontDump, advice == MADV_DONTDUMP}};
    case MADV_HWPOISON:
      return {{kReplaced, true}};
    default:
      return std::nullopt;
  }
}

void update_fork_advice(FunctionRef<void(RangeSet&)> update) {
  Runtime& runtime = Runtime::get();
  Roots& roots = runtime.collector().roots();
  if (!KernelRoots::may_lock()) {
    os::forbid(os::Feature::kFork);
    return;
  }
  const MutexLock locked(roots.kernel_roots.lock());
  update(roots.mappings.fork_advised_ranges());
  has_fork_advice = true;
}

long advise_memory(Range pages, int advice, ProgramCall call) {
  if (advice == MADV_DONTFORK || advice == MADV_WIPEONFORK)
    update_fork_advice([pages](RangeSet& ranges) { ranges.add(pages); });
  const auto change = get_attribute_change(advice);
  return change ? change_attribute(pages, *change, call) : call();
}

// The attributes are set before the call, and cleared after it, whichever process it is for.
long advise_process_memory(const CallArguments& arguments, ProgramCall call) {
  const auto advice = static_cast<int>(arguments[3]);
  const auto change = get_attribute_change(advice);
  const std::span parts(pointer_to<const iovec>(arguments[1]), arguments[2]);
  if (!change || parts.size() > IOV_MAX ||
      !os::is_range_readable(Range::sized(arguments[1], parts.size_bytes()))) {
    return call();
  }
  const auto record = [&] {
    for (const iovec& part : parts) {
      advise_memory(get_pages(os::as_register(part.iov_base), os::as_register(part.iov_len)),
                    advice, [] { return 0L; });
    }
  };
  if (change->is_set) record();
  const long result = call();
  if (!change->is_set && result > 0) record();
  return result;
}

long replace_memory(Range pages, ProgramCall call) {
  if (Runtime* runtime = Runtime::find())
    runtime->collector().roots().io_queues.before_unmapping(pages);
  const long result = change_attribute(pages, {PageAttribute::kReplaced, true}, call);
  if (result >= 0 && has_fork_advice)
    update_fork_advice([pages](RangeSet& ranges) { ranges.remove(pages); });
  return result;
}

// Makes `call` again if it lacked address space that free pages of the heap were taking up.
long call_with_retry(ProgramCall call) {
  const int saved_errno = errno;
  const long result = call();
  Runtime* runtime = Runtime::find();
  if (result >= 0 || errno != ENOMEM || runtime == nullptr || !release_address_space(*runtime))
    return result;
  errno = saved_errno;
  return call();
}

long map_memory(const CallArguments& arguments, ProgramCall call) {
  const auto flags = static_cast<int>(arguments[3]);
  const long result = call_with_retry([&] {
    return (flags & MAP_FIXED) != 0 ? replace_memory(get_pages(arguments[0], arguments[1]), call)
                                    : call();
  });
  if (Runtime* runtime = Runtime::find();
      runtime != nullptr && result >= 0 && (flags & MAP_SHARED) != 0) {
    runtime->collector().roots().io_queues.note_mapping(
        static_cast<int>(arguments[4]), get_pages(result, arguments[1]), arguments[5]);
  }
  return result;
}

// Our registration would make mremap fail with EFAULT, and UFFDIO_REGISTER with EBUSY.
void end_mapping_tracking(Collector& collector) {
  if (has_ended_mapping_tracking) return;
  has_ended_mapping_tracking = collector.run_locked(
      [&collector](Address) { collector.roots().mappings.unregister_mappings(true); });
}

long remap_memory(const CallArguments& arguments, ProgramCall call) {
  Collector& collector = Runtime::get().collector();
  end_mapping_tracking(collector);
  const Range source = get_pages(arguments[0], arguments[1]);
  collector.roots().io_queues.before_unmapping(source);
  // A marker must avoid both ranges from the moment of the call.
  if ((arguments[3] & MREMAP_FIXED) != 0)
    replace_memory(get_pages(arguments[4], arguments[2]), [] { return 0L; });
  // No snapshot may fall between the move and the update of the advised ranges.
  if (has_fork_advice) {
    update_fork_advice([source](const RangeSet& ranges) {
      if (ranges.overlaps(source)) os::forbid(os::Feature::kFork);
    });
  }
  return change_attribute(source, {PageAttribute::kReplaced, true}, [&] {
    const SuspendDeferralScope deferred;
    const long result = call();
    if (result >= 0)
      collector.roots().mappings.shared_mappings().note_move(source,
                                                             get_pages(result, arguments[2]));
    return result;
  });
}

// The segment's size is not an argument; it cannot rightly exceed the block.
long attach_segment(const CallArguments& arguments, ProgramCall call) {
  if ((arguments[2] & SHM_REMAP) == 0) return call();
  const auto block = Runtime::get().heap().page_map().block_at(arguments[1]);
  if (!block) return call();
  return replace_memory(
      {align_down(arguments[1], kSystemPageSize), align_up(block->range.end, kSystemPageSize)},
      call);
}

long register_userfaultfd(long request, ProgramCall call) {
  if (os::confined || !os::is_range_readable(Range::sized(request, sizeof(uffdio_register))))
    return call();
  const uffdio_range range = pointer_to<uffdio_register>(request)->range;
  const Range pages = Range::sized(range.start, range.len);
  Runtime& runtime = Runtime::get();
  Collector& collector = runtime.collector();
  // These would wait for a handler thread that a pause has suspended. /proc/self/mem fails instead.
  os::probe_seccomp_filter();
  os::forbid(os::Feature::kProcessVm);
  os::forbid(os::Feature::kFork);
  end_mapping_tracking(collector);
  if (pages.overlaps(runtime.heap().page_map().range())) {
    collector.run_locked([&collector](Address) {
      collector.disable_dirty_tracking("the program has its own userfaultfd on the heap");
    });
  }
  return change_attribute(pages, {PageAttribute::kReplaced, true}, call);
}

}  // namespace

std::optional<long> intercept_memory_call(long number, const CallArguments& arguments,
                                          ProgramCall call) {
  const Range pages = get_pages(arguments[0], arguments[1]);
  const auto third = static_cast<int>(arguments[2]);
  switch (number) {
    case SYS_mmap:
      return map_memory(arguments, call);
    case SYS_munmap:
      return replace_memory(pages, call);
    case SYS_mremap:
      return call_with_retry([&] { return remap_memory(arguments, call); });
    case SYS_shmat:
      return call_with_retry([&] { return attach_segment(arguments, call); });
    case SYS_mprotect:
      return protect_memory(pages, third, -1, call);
    case SYS_pkey_mprotect:
      return protect_memory(pages, third, static_cast<int>(arguments[3]), call);
    case SYS_madvise:
      return advise_memory(pages, third, call);
    case SYS_process_madvise:
      return advise_process_memory(arguments, call);
    case SYS_mlock:
    case SYS_mlock2:
    case SYS_munlock:
      return change_attribute(pages, {PageAttribute::kLocked, number != SYS_munlock}, call);
    case SYS_mlockall:
      return change_memory_lock(Runtime::get(), static_cast<int>(arguments[0]), call);
    case SYS_munlockall:
      return change_memory_lock(Runtime::get(), 0, call);
    case SYS_ioctl:
      if (static_cast<unsigned>(arguments[1]) != UFFDIO_REGISTER) return std::nullopt;
      return register_userfaultfd(arguments[2], call);
    default:
      return std::nullopt;
  }
}

Address filter_mapping_hint(Address hint, std::size_t size, int flags) {
  Runtime* runtime = Runtime::find();
  if (runtime == nullptr || (flags & (MAP_FIXED | MAP_FIXED_NOREPLACE)) != 0) return hint;
  const Range zone = runtime->heap().page_map().zone();
  return Range::sized(hint, size).overlaps({zone.begin + kMaxHeapSize, zone.end}) ? 0 : hint;
}

bool reset_page_attributes(Runtime& runtime, Range pages) {
  if (pages.empty() || !has_attributes(runtime, pages)) return true;
  const int saved_errno = errno;
  const PageRun run{runtime.heap().page_map().page_at(pages.begin),
                    static_cast<std::uint32_t>(pages.size() / kPageSize)};
  const long result = change_heap_pages(
      runtime, pages, false, [&] { return runtime.heap().pages().reset_pages(run) ? 0L : -1L; },
      [&](PageAttributes& attributes, long outcome) {
        if (outcome != 0) return;
        attributes.clear_all(pages);
        runtime.collector().roots().mappings.fork_advised_ranges().remove(pages);
      });
  errno = saved_errno;
  return result == 0;
}

}  // namespace gcm
