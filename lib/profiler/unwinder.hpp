// Call stacks from .eh_frame, so that the program needs no frame pointers. libgcc interprets the
// call frame information once for each return address, and the result is cached as one word.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <span>

#include "base/range.hpp"

namespace gcm::leaks {

// Trades the length of a report's stacks against a buffer on the stack of each allocating thread.
inline constexpr std::size_t kMaxStackDepth = 64;

// Innermost frame first.
struct Backtrace {
  std::size_t depth = 0;
  // False if a return address is not in a slot on the same stack, as after a signal frame.
  bool has_slots = true;
  Address first_slot = 0;  // The address of the stack slot that holds returns[0].
  std::array<Address, kMaxStackDepth> returns;
  std::array<std::uint32_t, kMaxStackDepth> slot_offsets;  // In bytes from first_slot.

  [[nodiscard]] std::span<const Address> get_returns() const { return {returns.data(), depth}; }
};

// Any thread. It allocates nothing and makes no system call.
class Unwinder {
 public:
  Unwinder();

  // Fills `trace` with the calling thread's stack, from the return address `caller` outwards.
  void capture(Address caller, Backtrace& trace);

  // Call before code is mapped where other code was.
  void clear_cache();

  // libgcc takes the dynamic linker's lock, which a forked child would inherit locked.
  void before_fork();
  void after_fork() { libgcc_user_count_ = 0; }

 private:
  struct FrameRule;
  class LibgccScope;
  // Two entries, newest first. Each is the high bits of a return address above its FrameRule.
  using CacheSet = std::array<std::atomic<std::uint64_t>, 2>;
  static constexpr unsigned kSetBits = 15;

  FrameRule find_rule(Address return_address);
  FrameRule read_rule(Address return_address);
  void capture_slow_path(Address caller, Backtrace& trace);

  const std::span<CacheSet, std::size_t{1} << kSetBits> cache_;
  std::atomic<int> libgcc_user_count_ = 0;  // Negative during a fork.
};

}  // namespace gcm::leaks
