// A program may define malloc or operator new itself, as Chromium does. Functions that libc and the
// C++ runtime build on those must then call the program's definitions rather than this heap.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "platform/glibc/dynamic_symbols.hpp"

namespace gcm::interpose {

enum class Preemptible : std::uint8_t {
  kMalloc,
  kAlignedAlloc,
  kFree,
  kNew,
  kAlignedNew,
  kArrayNew,
  kAlignedArrayNew,
};
inline constexpr std::array kPreemptibleNames = {
    "malloc", "aligned_alloc",       "free", "_Znwm", "_ZnwmSt11align_val_t",
    "_Znam",  "_ZnamSt11align_val_t"};

enum class Binding : std::uint8_t { kUnknown, kOwn, kPreempted };
// Relaxed: every thread finds the same values.
inline constinit std::array<std::atomic<Binding>, kPreemptibleNames.size()> bindings{};

// For fast paths: false also until is_preempted() has been called for `symbol`.
[[gnu::always_inline]] inline bool is_known_own(Preemptible symbol) {
  return bindings[std::to_underlying(symbol)].load(std::memory_order_relaxed) == Binding::kOwn;
}

inline bool is_preempted(Preemptible symbol) {
  const std::size_t index = std::to_underlying(symbol);
  if (bindings[index].load(std::memory_order_relaxed) == Binding::kUnknown) [[unlikely]] {
    bindings[index].store(
        os::is_symbol_preempted(kPreemptibleNames[index]) ? Binding::kPreempted : Binding::kOwn,
        std::memory_order_relaxed);
  }
  return !is_known_own(symbol);
}

}  // namespace gcm::interpose
