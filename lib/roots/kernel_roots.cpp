#include "roots/kernel_roots.hpp"

#include <array>
#include <cstring>
#include <optional>
#include <span>

#include "platform/linux/channel.hpp"
#include "platform/x86_64/pointer_filter.hpp"

namespace gcm {
namespace {

// Tags do not count here: compressed or encrypted traffic would be full of such pointers.
void for_each_pointer_in_message(Range heap, Range message, const auto& visit) {
  const auto visit_if_in_heap = [&](std::uint64_t word) {
    if (heap.contains(word)) visit(word);
  };
  // The message may end where its mapping does, so its last bytes are scanned in a copy.
  const os::Sse2Filter filter{os::Signature(heap)};
  const std::size_t tail_size = std::min(message.size(), os::kScanOverrun + sizeof(Address));
  if (message.size() > tail_size)
    os::for_each_candidate(filter, {message.begin, message.end - os::kScanOverrun},
                           visit_if_in_heap);
  std::array<std::byte, (2 * os::kScanOverrun) + sizeof(Address)> tail{};
  std::memcpy(tail.data(), pointer_to(message.end - tail_size), tail_size);
  os::for_each_candidate(filter, Range::sized(address_of(tail.data()), tail_size),
                         visit_if_in_heap);
}

}  // namespace

Address KernelRoots::to_heap_pointer(std::uint64_t word) const {
  const Address address = word & os::kAddressBits;
  return heap_.page_map().range().contains(address) ? address : 0;
}

void KernelRoots::note_registration(int poller, int source, std::uint64_t data,
                                    std::uint64_t start_time) {
  const Address pointer = to_heap_pointer(data);
  if (pointer == 0 && start_time == 0) return;
  if (!may_lock()) {
    note_value(data);
    return;
  }
  const MutexLock locked(lock_);
  const auto entry =
      registrations_
          .try_emplace(static_cast<std::uint64_t>(poller) << 32 | static_cast<unsigned>(source))
          .first;
  std::erase_if(entry->second, [&](Registration other) { return other.end_time <= start_time; });
  if (pointer != 0) entry->second.emplace_back(pointer, ++clock_);
  if (entry->second.empty()) registrations_.erase(entry);
}

void KernelRoots::note_message(int descriptor, Range message, Delivery delivery) {
  const Range heap = heap_.page_map().range();
  if (heap.empty() || message.size() < sizeof(Address)) return;
  std::optional<os::ChannelStatus> status;
  for_each_pointer_in_message(heap, message, [&](Address pointer) {
    if (descriptor < 0) {
      keep_pointer(pointer, {});
      return;
    }
    if (!status) status = os::get_channel_status(descriptor);
    if (!status->returns_data && delivery != Delivery::kUntilQueueIsEmpty) return;
    keep_pointer(pointer, delivery == Delivery::kNotYetSent ? Channel{}
                                                            : Channel{descriptor, status->inode});
  });
}

void KernelRoots::note_lent_buffer(int descriptor, Address buffer) {
  if (const Address pointer = to_heap_pointer(buffer))
    keep_pointer(pointer, {descriptor, os::get_channel_status(descriptor).inode});
}

void KernelRoots::note_forwarding(int descriptor) {
  if (!has_channels_ || !may_lock()) return;
  const os::ChannelStatus status = os::get_channel_status(descriptor);
  if (!status.returns_data) return;
  const MutexLock locked(lock_);
  // The two ends of a pipe share an inode; those of a socket do not.
  for (auto& [key, channel] : in_transit_) {
    if (!status.is_pipe || channel.inode == status.inode) channel = {};
  }
}

void KernelRoots::note_value(std::uint64_t value) {
  if (const Address pointer = to_heap_pointer(value)) keep_pointer(pointer, {});
}

void KernelRoots::keep_pointer(Address pointer, Channel channel) {
  if (!may_lock()) {
    keep_pointer_without_lock(pointer);
    return;
  }
  const MutexLock locked(lock_);
  if (channel.descriptor >= 0) has_channels_ = true;
  const std::uint64_t key = pointer | static_cast<std::uint64_t>(channel.descriptor) << 47;
  const auto [entry, is_new] = in_transit_.try_emplace(key, channel);
  // An earlier channel with this number can no longer be inspected.
  if (!is_new && entry->second.inode != channel.inode) entry->second = {};
}

// The caller defers suspension, so a pause sees the count and the slot together.
void KernelRoots::keep_pointer_without_lock(Address pointer) {
  const std::span recorded = std::span(pending_).first(std::min(+pending_count_, pending_.size()));
  if (std::ranges::any_of(recorded, [pointer](Address other) { return other == pointer; })) return;
  if (const std::size_t index = pending_count_++; index < pending_.size())
    pending_[index] = pointer;
}

Status KernelRoots::check_is_complete() const {
  if (pending_count_ <= pending_.size()) return {};
  return make_abort({.code = AbortCode::kKernelRootsOverflow});
}

void KernelRoots::drop_delivered() {
  const MutexLock locked(lock_);
  if (const std::size_t count = pending_count_; count <= pending_.size()) {
    for (std::atomic<Address>& slot : std::span(pending_).first(count))
      requests_.keep_until_freed(std::array{slot.exchange(0)});
    pending_count_ = 0;
  }
  const auto is_freed = [this](Address pointer) {
    const auto block = heap_.page_map().block_at(pointer);
    return !block || heap_.is_free(*block);
  };
  requests_.remove_pointers_if(is_freed);
  HashMap<std::uint64_t, bool> is_drained;  // By inode, tagged with the descriptor.
  std::erase_if(in_transit_, [&](const auto& entry) {
    const auto& [key, channel] = entry;
    if (is_freed(key & os::kAddressBits)) return true;
    if (channel.descriptor < 0 || has_pinned_reads_) return false;
    const auto [result, is_new] = is_drained.try_emplace((key & ~os::kAddressBits) ^ channel.inode);
    if (is_new) result->second = os::is_channel_drained(channel.descriptor, channel.inode);
    return result->second;
  });
}

void KernelRoots::for_each(FunctionRef<void(Address)> visit) {
  const MutexLock locked(lock_);
  for (const auto& [key, registrations] : registrations_) {
    for (const Registration registration : registrations) visit(registration.pointer);
  }
  for (const auto& [key, channel] : in_transit_) visit(key & os::kAddressBits);
  requests_.for_each_pointer(visit);
}

}  // namespace gcm
