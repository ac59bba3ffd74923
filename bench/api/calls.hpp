// The calls that are compared. Each collector has a source file that defines them.
#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>

namespace calls {

using Weak = std::array<std::uint64_t, 2>;
using Finalizer = void (*)(void* block, void* data);

void start();
void* allocate(std::size_t size);  // Zeroed.
void* allocate_pointer_free(std::size_t size);
void* allocate_uncollectable(std::size_t size);
void release(void* block);
void* base(void* pointer);
// `weak` is in pointer-free memory, and stays in place.
void make_weak(Weak& weak, void* block);
void* get_weak(Weak& weak);
void set_finalizer(void* block, Finalizer finalizer);
void run_finalizers();
void hold_off_and_allow();
void collect();

// Over all pauses so far.
struct Pauses {
  std::size_t count = 0;
  std::chrono::nanoseconds total{};
};
Pauses get_pauses();

}  // namespace calls
