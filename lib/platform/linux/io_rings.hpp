#pragma once

#include <linux/io_uring.h>

#include <cstdint>
#include <optional>

#include "base/range.hpp"
#include "platform/linux/thread_list.hpp"

namespace gcm::os {

// A view of the kernel's `struct io_rings`, which both ring mappings of an io_uring start with.
// The mapping must stay readable. The kernel and the program may change it meanwhile.
class IoRings {
 public:
  // io_uring_setup reports the offsets only to its caller, so they are recognised from the masks
  // and entry counts. Empty if `mapping` has neither known layout.
  static std::optional<IoRings> recognize(Range mapping);

  [[nodiscard]] std::uint32_t sq_head() const { return load(0); }
  [[nodiscard]] std::uint32_t sq_tail() const { return load(index_stride_); }
  [[nodiscard]] std::uint32_t cq_head() const { return load(2 * index_stride_); }
  [[nodiscard]] std::uint32_t cq_tail() const { return load(3 * index_stride_); }
  [[nodiscard]] std::uint32_t sq_entries() const { return load_field(kSqEntries); }
  [[nodiscard]] std::uint32_t cq_entries() const { return load_field(kCqEntries); }
  [[nodiscard]] std::uint32_t sq_dropped() const { return load_field(kSqDropped); }

  // In units of 16 bytes: with IORING_SETUP_CQE32 an entry takes two.
  [[nodiscard]] const volatile io_uring_cqe& get_cqe(std::size_t slot) const;

  // The 32-bit word at `offset`. Acquire pairs with the kernel's release of a head or tail.
  [[nodiscard]] std::uint32_t load(std::size_t offset) const {
    return __atomic_load_n(pointer_to<const std::uint32_t>(begin_ + offset), __ATOMIC_ACQUIRE);
  }

 private:
  enum Field : std::uint8_t { kSqMask, kCqMask, kSqEntries, kCqEntries, kSqDropped };

  IoRings(Address begin, std::size_t index_stride) : begin_(begin), index_stride_(index_stride) {}
  [[nodiscard]] std::uint32_t load_field(Field field) const {
    return load((4 * index_stride_) + (field * sizeof(std::uint32_t)));
  }

  Address begin_;
  std::size_t index_stride_;
};

// The lowest descriptor of the io_uring that has `inode`, or -1. `hint` is tried first.
int find_io_uring_descriptor(std::uint64_t inode, int hint);

// Whether a request waits for a file to be ready, as each multishot request on a file does between
// its completions. True if the kernel does not say.
bool has_armed_polls(const ThreadList& threads, int io_uring_descriptor);

}  // namespace gcm::os
