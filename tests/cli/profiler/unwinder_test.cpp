#include "profiler/unwinder.hpp"

#include <execinfo.h>
#include <gmock/gmock.h>

#include <array>
#include <csignal>
#include <thread>

#include "profiler/stack_recorder.hpp"

// Calls `callback` from code with no unwind information, and with rbp set to `frame_pointer`.
extern "C" void call_with_frame_pointer(void (*callback)(), gcm::Address frame_pointer);
asm(R"(
  .pushsection .text
call_with_frame_pointer:
  push %rbp
  mov %rsi, %rbp
  call *%rdi
  pop %rbp
  ret
  .popsection
)");

namespace gcm::leaks {
namespace {

Backtrace last_trace;

// Twice, so that the second capture uses the cache.
[[gnu::noipa]] void compare_with_libc() {
  static Unwinder unwinder;
  std::array<void*, kMaxStackDepth + 1> frames{};
  const int depth = backtrace(frames.data(), frames.size());
  std::vector<Address> expected;
  for (int index = 1; index < depth; ++index) expected.push_back(address_of(frames[index]));
  for (int round = 0; round < 2; ++round) {
    last_trace = {};
    unwinder.capture(address_of(__builtin_return_address(0)), last_trace);
    EXPECT_EQ(std::vector(std::from_range, last_trace.get_returns()), expected);
  }
  for (std::size_t index = 0; last_trace.has_slots && index < last_trace.depth; ++index) {
    EXPECT_EQ(*pointer_to<Address>(last_trace.first_slot + last_trace.slot_offsets[index]),
              last_trace.returns[index]);
  }
}

[[gnu::noipa]] void recurse_with_alloca(int depth) {
  *static_cast<volatile char*>(alloca(16 * (depth + 1))) = 0;
  depth == 0 ? compare_with_libc() : recurse_with_alloca(depth - 1);
}

[[gnu::noipa]] void call_from_realigned_frame(int size) {
  alignas(64) volatile char aligned = 0;
  *static_cast<volatile char*>(alloca(size)) = aligned;
  compare_with_libc();
}

TEST(Unwinder, AgreesWithLibcThroughEveryKindOfFrame) {
  recurse_with_alloca(3);
  EXPECT_TRUE(last_trace.has_slots);
  call_from_realigned_frame(100);
  std::thread(compare_with_libc).join();
  std::array<int, 2> values{};
  std::qsort(values.data(), values.size(), sizeof(int), [](const void*, const void*) {
    compare_with_libc();  // libc has no frame pointers.
    return 0;
  });
  std::signal(SIGUSR1, [](int) { compare_with_libc(); });  // NOLINT(bugprone-signal-handler)
  std::raise(SIGUSR1);
  std::signal(SIGUSR1, SIG_DFL);
  EXPECT_FALSE(last_trace.has_slots);
}

TEST(Unwinder, StopsAtTheMaximumDepthAndAtCodeWithoutUnwindInformation) {
  recurse_with_alloca(100);
  EXPECT_EQ(last_trace.depth, kMaxStackDepth);
  call_with_frame_pointer(compare_with_libc, 0x7000'dead'0000);
  EXPECT_EQ(last_trace.depth, 1U);
}

[[gnu::noipa]] StackId record_stack(StackRecorder& recorder, AllocationFunction function) {
  return recorder.record(address_of(__builtin_return_address(0)), function).value();
}

[[gnu::noipa]] StackId record_through_wrapper(StackRecorder& recorder,
                                              AllocationFunction function) {
  return record_stack(recorder, function);
}

TEST(StackRecorder, DistinguishesStacksWithEqualStackPointerAndCaller) {
  StackRecorder recorder;
  std::thread([&] {
    std::vector<StackId> ids;
    for (int round = 0; round < 4; ++round) {
      const auto function = round < 3 ? AllocationFunction::kMalloc : AllocationFunction::kNew;
      ids.push_back(record_through_wrapper(recorder, function));
      ids.push_back(record_through_wrapper(recorder, function));
    }
    EXPECT_THAT(ids, testing::ElementsAre(StackId{0}, StackId{1}, StackId{0}, StackId{1},
                                          StackId{0}, StackId{1}, StackId{2}, StackId{3}));
    StackRecorder::on_thread_exit();
  }).join();
}

}  // namespace
}  // namespace gcm::leaks
