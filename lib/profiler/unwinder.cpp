#include "profiler/unwinder.hpp"

#include <unwind.h>

#include <bit>

#include "base/thread_state.hpp"
#include "platform/linux/syscall.hpp"
#include "profiler/block_table.hpp"

namespace gcm::leaks {
namespace {

// DWARF's register numbers.
constexpr unsigned kRbp = 6;
constexpr unsigned kRsp = 7;
constexpr unsigned kReturnAddress = 16;

// `struct frame_state` of libgcc's unwind-dw2.c, whose layout has been frozen since GCC 3.0.
struct LibgccFrameState {
  enum Saved : char { kUnsaved, kAtOffset };

  void* cfa;
  void* eh_ptr;
  long cfa_offset;
  long args_size;
  std::array<long, 18> reg_or_offset;
  unsigned short cfa_reg;
  unsigned short retaddr_column;
  std::array<Saved, 18> saved;
};

// Returns false once `trace` is full. Frames inside the one that returns to `caller` are skipped.
[[gnu::always_inline]] inline bool append_frame(Backtrace& trace, Address caller,
                                                Address return_address, Address slot) {
  if (trace.depth == 0) {
    if (return_address != caller) return true;
    trace.first_slot = slot;
  }
  const Address offset = slot - trace.first_slot;
  if (offset > UINT32_MAX) trace.has_slots = false;
  trace.returns[trace.depth] = return_address;
  trace.slot_offsets[trace.depth] = static_cast<std::uint32_t>(offset);
  return ++trace.depth < kMaxStackDepth;
}

}  // namespace

// Null if `pc` has no call frame information, or if its CFA is an expression.
extern "C" void* __frame_state_for(void* pc, void* state);
// `bases` receives three pointers.
extern "C" const void* _Unwind_Find_FDE(void* pc, void* bases);

// How to get from a frame to its caller. Offsets are in words.
struct Unwinder::FrameRule {
  enum Kind : std::uint32_t { kOutermost, kRspBased, kRbpBased, kUnsupported };
  static constexpr unsigned kCfaBits = 22;
  static constexpr unsigned kRbpBits = 8;

  Kind kind : 2 = kOutermost;
  std::uint32_t saved_rbp_offset : kRbpBits = 0;  // Below the CFA; 0 if rbp is unchanged.
  std::uint32_t cfa_offset : kCfaBits = 0;        // Above the base register.
};

// Shared by any number of threads, and exclusive with a fork by another thread.
class [[nodiscard]] Unwinder::LibgccScope {
 public:
  explicit LibgccScope(std::atomic<int>& user_count) : user_count_(user_count) {
    if (this_thread.holds_fork_locks) return;
    for (int count = user_count_; count < 0 || !user_count_.compare_exchange_weak(count, count + 1);
         count = user_count_) {
      os::yield_cpu();
    }
  }
  ~LibgccScope() {
    if (!this_thread.holds_fork_locks) --user_count_;
  }
  LibgccScope(const LibgccScope&) = delete;
  LibgccScope& operator=(const LibgccScope&) = delete;

 private:
  std::atomic<int>& user_count_;
};

Unwinder::Unwinder() : cache_(map_array<CacheSet>(1 << kSetBits), 1 << kSetBits) {}

[[gnu::noinline]] Unwinder::FrameRule Unwinder::read_rule(Address return_address) {
  const LibgccScope scope(libgcc_user_count_);
  void* call = pointer_to(return_address - 1);
  std::array<void*, 3> bases{};
  if (_Unwind_Find_FDE(call, bases.data()) == nullptr) return {};
  LibgccFrameState state{};
  if (__frame_state_for(call, &state) == nullptr) return {.kind = FrameRule::kUnsupported};
  if (state.saved[kReturnAddress] != LibgccFrameState::kAtOffset) return {};

  constexpr long kWord = sizeof(Address);
  const auto fits = [](long offset, unsigned bits) {
    return offset > 0 && offset % kWord == 0 && offset / kWord < (1L << bits);
  };
  const bool saves_rbp = state.saved[kRbp] != LibgccFrameState::kUnsaved;
  if ((state.cfa_reg != kRsp && state.cfa_reg != kRbp) ||
      !fits(state.cfa_offset, FrameRule::kCfaBits) ||
      state.reg_or_offset[kReturnAddress] != -kWord ||
      state.saved[kRsp] != LibgccFrameState::kUnsaved ||
      (saves_rbp && !fits(-state.reg_or_offset[kRbp], FrameRule::kRbpBits))) {
    return {.kind = FrameRule::kUnsupported};
  }
  return {.kind = state.cfa_reg == kRsp ? FrameRule::kRspBased : FrameRule::kRbpBased,
          .saved_rbp_offset = static_cast<std::uint32_t>(-state.reg_or_offset[kRbp] / kWord),
          .cfa_offset = static_cast<std::uint32_t>(state.cfa_offset / kWord)};
}

// Relaxed: an entry is one word, and publishes nothing else.
[[gnu::always_inline]] inline Unwinder::FrameRule Unwinder::find_rule(Address return_address) {
  CacheSet& set = cache_[return_address % cache_.size()];
  const std::uint64_t tag = return_address >> kSetBits;
  for (const auto& way : set) {
    const std::uint64_t entry = way.load(std::memory_order_relaxed);
    if (entry >> 32 == tag) return std::bit_cast<FrameRule>(static_cast<std::uint32_t>(entry));
  }
  const FrameRule rule = read_rule(return_address);
  set[1].store(set[0].load(std::memory_order_relaxed), std::memory_order_relaxed);
  set[0].store((tag << 32) | std::bit_cast<std::uint32_t>(rule), std::memory_order_relaxed);
  return rule;
}

[[gnu::noipa]] void Unwinder::capture(Address caller, Backtrace& trace) {
  const auto* frame = static_cast<const Address*>(__builtin_frame_address(0));
  const auto* rbp = pointer_to<const Address>(frame[0]);
  const Address* rsp = frame + 2;
  for (Address return_address = rsp[-1];
       return_address != 0 && append_frame(trace, caller, return_address, address_of(rsp - 1));
       return_address = rsp[-1]) {
    const FrameRule rule = find_rule(return_address);
    if (rule.kind == FrameRule::kOutermost) break;
    if (rule.kind == FrameRule::kUnsupported) {
      capture_slow_path(caller, trace);
      break;
    }
    rsp = (rule.kind == FrameRule::kRspBased ? rsp : rbp) + rule.cfa_offset;
    if (rule.saved_rbp_offset != 0) rbp = pointer_to<const Address>(*(rsp - rule.saved_rbp_offset));
  }
}

// For stacks with a signal frame or a realigned frame.
[[gnu::noinline]] void Unwinder::capture_slow_path(Address caller, Backtrace& trace) {
  const LibgccScope scope(libgcc_user_count_);
  trace.depth = 0;
  std::pair<Address, Backtrace&> arguments{caller, trace};
  _Unwind_Backtrace(
      [](_Unwind_Context* context, void* data) {
        auto& [caller, trace] = *static_cast<decltype(arguments)*>(data);
        int follows_signal_frame = 0;
        const Address return_address = _Unwind_GetIPInfo(context, &follows_signal_frame);
        const Address slot = _Unwind_GetCFA(context) - sizeof(Address);
        if (return_address == 0) return _URC_END_OF_STACK;
        if (follows_signal_frame != 0) trace.has_slots = false;
        return append_frame(trace, caller, return_address, slot) ? _URC_NO_REASON
                                                                 : _URC_END_OF_STACK;
      },
      &arguments);
}

void Unwinder::clear_cache() {
  for (CacheSet& set : cache_) {
    for (auto& way : set) way.store(0, std::memory_order_relaxed);
  }
}

void Unwinder::before_fork() {
  for (int count = 0; !libgcc_user_count_.compare_exchange_weak(count, -1); count = 0) {
    os::yield_cpu();
  }
}

}  // namespace gcm::leaks
