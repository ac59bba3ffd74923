#include "roots/io_queues.hpp"

#include <algorithm>

#include "platform/linux/futex.hpp"
#include "platform/linux/process_memory.hpp"
#include "roots/request_decoder.hpp"

namespace gcm {
namespace {

// Debian's kernel headers predate these.
constexpr unsigned kIoringSetupNoMmap = 1U << 14;
constexpr unsigned kIoringSetupNoSqarray = 1U << 16;
constexpr unsigned kIoringSetupCqeMixed = 1U << 18;
constexpr unsigned kIoringSetupSqRewind = 1U << 20;

// With these, or with a later flag, the ring's indices cannot be found or count no requests.
constexpr unsigned kOpaqueRingFlags = kIoringSetupNoMmap | ~(kIoringSetupSqRewind - 1);
// With these, entries are consumed without a system call, or differ in size.
constexpr unsigned kUnrecordedRingFlags = IORING_SETUP_SQPOLL | ~(kIoringSetupCqeMixed - 1);

// How long a pause waits for unrecorded requests to complete, as those on a disk soon do.
constexpr Duration kIdleRingTimeout = 500us;

bool is_io_uring(const os::Mapping& mapping) { return mapping.name == "anon_inode:[io_uring]"; }

}  // namespace

bool IoQueues::is_queue(const os::Mapping& mapping) {
  return is_io_uring(mapping) || mapping.name.starts_with("/[aio]");
}

Status IoQueues::check_queues_are_known() const {
  return has_unknown_requests_ ? make_abort({.code = AbortCode::kKernelQueueBusy})
                               : kernel_roots_.check_is_complete();
}

Status IoQueues::check_requests_are_known(const os::Mapping& mapping,
                                          const os::ThreadList& threads) {
  const Address begin = mapping.range.begin;
  const auto busy = make_abort({.code = AbortCode::kKernelQueueBusy, .address = begin});
  const MutexLock locked(kernel_roots_.lock());
  if (!is_io_uring(mapping)) return std::ranges::contains(contexts_, begin) ? Status() : busy;
  if (mapping.offset != IORING_OFF_SQ_RING && mapping.offset != IORING_OFF_CQ_RING) return {};

  const auto ring = std::ranges::find_if(recorded_rings_, [begin](const RecordedRing& other) {
    return other.sq_ring.begin == begin || other.cq_ring.begin == begin;
  });
  const bool is_recorded = ring != recorded_rings_.end() && synchronize(*ring);
  if (is_recorded && !ring->has_missed_requests) return {};
  if (!is_idle(mapping, threads)) return busy;
  if (is_recorded) ring->has_missed_requests = false;
  return {};
}

// A request completes once, so equal counts mean that none is in flight. A multishot request breaks
// that rule: it shows by the flag in its completions, and by its armed poll once they are
// overwritten.
bool IoQueues::is_idle(const os::Mapping& mapping, const os::ThreadList& threads) {
  ObservedRing& observed = observed_rings_[mapping.range.begin];
  if (observed.inode != mapping.inode) observed = {.inode = mapping.inode};
  if (observed.is_uncountable || !os::is_range_readable(Range::sized(mapping.range.begin, 1)))
    return false;
  const auto rings = os::IoRings::recognize(mapping.range);
  if (!rings) return false;
  if (rings->sq_head() != 0) kernel_roots_.note_pinned_reads();

  const bool is_balanced = os::spin_until(
      [&] { return rings->cq_tail() == rings->sq_head() - rings->sq_dropped(); }, kIdleRingTimeout);
  // If the mapping is too short for the completions, another one holds them.
  for (std::size_t slot = 0;
       slot < rings->cq_entries() && mapping.range.contains(address_of(&rings->get_cqe(slot)));
       ++slot) {
    observed.is_uncountable |= (rings->get_cqe(slot).flags & IORING_CQE_F_MORE) != 0;
  }
  if (!is_balanced || observed.is_uncountable) return false;
  observed.descriptor = os::find_io_uring_descriptor(mapping.inode, observed.descriptor);
  observed.is_uncountable = observed.descriptor < 0;
  return !observed.is_uncountable && !os::has_armed_polls(threads, observed.descriptor);
}

void IoQueues::note_ring_setup(int descriptor, const io_uring_params& parameters) {
  if ((parameters.flags & kOpaqueRingFlags) != 0) has_unknown_requests_ = true;
  if (!KernelRoots::may_lock()) return;
  const MutexLock locked(kernel_roots_.lock());
  std::erase_if(recorded_rings_,
                [descriptor](const RecordedRing& ring) { return ring.descriptor == descriptor; });
  if ((parameters.flags & kUnrecordedRingFlags) != 0) return;
  recorded_rings_.emplace_back(descriptor, parameters);
  has_rings_ = true;
}

void IoQueues::note_mapping(int descriptor, Range range, std::uint64_t offset) {
  if (!has_rings_ || !KernelRoots::may_lock()) return;
  const MutexLock locked(kernel_roots_.lock());
  const auto ring = std::ranges::find(recorded_rings_, descriptor, &RecordedRing::descriptor);
  if (ring == recorded_rings_.end()) return;
  // The program may have closed the ring, and this may be another file.
  Range* part = offset == IORING_OFF_SQ_RING   ? &ring->sq_ring
                : offset == IORING_OFF_CQ_RING ? &ring->cq_ring
                : offset == IORING_OFF_SQES    ? &ring->sqes
                                               : nullptr;
  if (part != nullptr && part->empty()) *part = range;
}

void IoQueues::before_unmapping(Range range) {
  if (!has_rings_ || !KernelRoots::may_lock()) return;
  const MutexLock locked(kernel_roots_.lock());
  std::erase_if(recorded_rings_, [&](RecordedRing& ring) {
    const bool is_unmapped =
        range.overlaps(ring.sq_ring) || range.overlaps(ring.cq_ring) || range.overlaps(ring.sqes);
    if (is_unmapped) synchronize(ring);
    return is_unmapped;
  });
}

// Catches up with the kernel's indices. Empty if the ring is not mapped as it was set up.
std::optional<os::IoRings> IoQueues::synchronize(RecordedRing& ring) {
  const io_uring_params& parameters = ring.parameters;
  if (ring.sq_ring.empty() || ring.sqes.empty()) return std::nullopt;
  const auto rings = os::IoRings::recognize(ring.sq_ring);
  if (!rings || rings->sq_entries() != parameters.sq_entries ||
      rings->cq_entries() != parameters.cq_entries) {
    return std::nullopt;
  }
  const std::uint32_t cq_tail = rings->cq_tail();
  if (const std::uint32_t head = rings->sq_head();
      static_cast<std::int32_t>(head - ring.sq_recorded) > 0) {
    ring.sq_recorded = head;
    ring.has_missed_requests = true;
    kernel_roots_.requests().stop_matching();
  }
  collect_completions(ring, *rings, cq_tail);
  return rings;
}

void IoQueues::collect_completions(RecordedRing& ring, const os::IoRings& rings,
                                   std::uint32_t cq_tail) {
  const std::uint32_t entries = ring.parameters.cq_entries;
  const std::size_t slots_per_entry = (ring.parameters.flags & IORING_SETUP_CQE32) != 0 ? 2 : 1;
  if (cq_tail - ring.cq_collected > entries) ring.cq_collected = cq_tail - entries;
  for (; ring.cq_collected != cq_tail; ++ring.cq_collected) {
    const std::uint32_t index = ring.cq_collected;
    const volatile io_uring_cqe& completion = rings.get_cqe(index % entries * slots_per_entry);
    if (!ring.sq_ring.contains(address_of(&completion))) continue;
    const std::uint64_t tag = completion.user_data;
    const bool is_last = (completion.flags & IORING_CQE_F_MORE) == 0;
    // The kernel overwrites a consumed entry before it publishes the tail. A completion that is
    // skipped only keeps its pointers for longer.
    const bool is_intact = static_cast<std::int32_t>(index - rings.cq_head()) >= 0 ||
                           rings.cq_tail() - index <= entries / 2;
    if (is_last && is_intact) kernel_roots_.requests().complete_request(tag);
  }
}

void IoQueues::before_ring_enter(int descriptor) {
  if (!has_rings_ || !KernelRoots::may_lock()) return;
  RequestDecoder decoder(kernel_roots_);
  const MutexLock locked(kernel_roots_.lock());
  const auto ring = std::ranges::find(recorded_rings_, descriptor, &RecordedRing::descriptor);
  const auto rings = ring != recorded_rings_.end() ? synchronize(*ring) : std::nullopt;
  if (!rings) return;
  const io_uring_params& parameters = ring->parameters;
  const std::size_t entry_size =
      sizeof(io_uring_sqe) * ((parameters.flags & IORING_SETUP_SQE128) != 0 ? 2 : 1);
  const std::uint32_t tail = rings->sq_tail();
  if (tail - ring->sq_recorded > parameters.sq_entries) return;
  for (; ring->sq_recorded != tail; ++ring->sq_recorded) {
    std::uint32_t index = ring->sq_recorded % parameters.sq_entries;
    if ((parameters.flags & kIoringSetupNoSqarray) == 0) {
      const std::size_t offset = parameters.sq_off.array + (index * sizeof index);
      if (offset >= ring->sq_ring.size()) return;
      index = rings->load(offset);
    }
    if (index >= parameters.sq_entries) continue;  // The kernel drops it.
    if (index * entry_size >= ring->sqes.size()) return;
    decoder.add_request(*pointer_to<io_uring_sqe>(ring->sqes.begin + (index * entry_size)));
  }
}

void IoQueues::note_context(aio_context_t context, bool exists) {
  if (!KernelRoots::may_lock()) return;
  const MutexLock locked(kernel_roots_.lock());
  std::erase(contexts_, context);
  if (exists) contexts_.push_back(context);
}

void IoQueues::before_submit(std::span<const iocb* const> requests) {
  if (!KernelRoots::may_lock()) {
    has_unknown_requests_ = true;
    return;
  }
  RequestDecoder decoder(kernel_roots_);
  const MutexLock locked(kernel_roots_.lock());
  decoder.for_each_iocb(requests, [&](const iocb& request) { decoder.add_request(request); });
}

void IoQueues::note_rejected(std::span<const iocb* const> requests) {
  if (requests.empty() || !KernelRoots::may_lock()) return;
  RequestDecoder decoder(kernel_roots_);
  const MutexLock locked(kernel_roots_.lock());
  decoder.for_each_iocb(requests, [this](const iocb& request) {
    kernel_roots_.requests().complete_request(request.aio_data);
  });
}

void IoQueues::note_completed(std::span<const io_event> events) {
  if (!KernelRoots::may_lock()) return;
  const MutexLock locked(kernel_roots_.lock());
  for (const io_event& event : events) kernel_roots_.requests().complete_request(event.data);
}

}  // namespace gcm
