#include "roots/thread_suspender.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <latch>
#include <thread>
#include <utility>
#include <vector>

#include "base/mutex.hpp"
#include "platform/glibc/suspend_signal.hpp"
#include "platform/linux/futex.hpp"
#include "platform/linux/kernel_sigaction.hpp"
#include "platform/x86_64/signal_stack.hpp"
#include "roots/protected_ranges.hpp"

namespace gcm {
namespace {

class ThreadSuspenderTest : public testing::Test {
 protected:
  os::ThreadList threads_;
  ThreadSuspender world_{threads_};
};

TEST_F(ThreadSuspenderTest, SuspendsThreadsThatStartAndExitConcurrently) {
  std::atomic<long> steps = 0;
  const std::jthread spawner([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      const std::jthread child([&] {
        for (int step = 0; step < 2000; ++step) ++steps;
      });
    }
  });
  for (int round = 0; round < 100; ++round) {
    std::this_thread::sleep_for(100us);
    const StopTheWorldScope stopped(world_, {});
    // On a busy machine, a timeout is allowed. Missing a thread is not.
    if (!stopped.outcome()) continue;
    const long before = steps;
    usleep(200);
    ASSERT_EQ(steps, before);
  }
}

TEST_F(ThreadSuspenderTest, DoesNotSuspendAThreadThatHoldsALock) {
  Mutex lock;
  std::atomic<bool> held = false;
  std::latch started(1);
  const std::jthread holder([&] {
    const MutexLock locked(lock);
    held = true;
    started.count_down();
    while (this_thread.pending_suspend_token == 0) os::yield_cpu();
    held = false;
  });
  started.wait();
  const StopTheWorldScope stopped(world_, {});
  ASSERT_TRUE(stopped.outcome());
  EXPECT_FALSE(held);
}

TEST_F(ThreadSuspenderTest, TimesOutOnAThreadThatBlocksTheSignal) {
  std::latch blocked(1);
  std::latch done(1);
  const std::jthread blocking_thread([&] {
    const os::SignalsBlocked all;
    blocked.count_down();
    done.wait();
  });
  blocked.wait();
  const Status outcome = world_.stop({});
  done.count_down();
  ASSERT_FALSE(outcome);
  EXPECT_EQ(outcome.error().code, AbortCode::kSuspendTimeout);
}

// Threads that block in read() once, and then count themselves.
class IdleThreadTest : public ThreadSuspenderTest {
 protected:
  static constexpr std::size_t kThreadCount = 16;

  void SetUp() override {
    progress_count = 0;
    ASSERT_EQ(pipe(pipe_.data()), 0);
    for (std::size_t index = 0; index < kThreadCount; ++index) {
      readers_.emplace_back([this] {
        os::attach_signal_stack(*os::allocate_signal_stack(), {});
        char byte = 0;
        EXPECT_EQ(read(pipe_[0], &byte, 1), 0);
        ++progress_count;
        os::detach_signal_stack();
      });
    }
    while (!try_stop_with_idle_threads()) usleep(1000);
  }

  void TearDown() override {
    world_.resume();
    close(pipe_[1]);
    readers_.clear();
    close(pipe_[0]);
    os::KernelSigaction{}.install(SIGUSR1);
  }

  bool try_stop_with_idle_threads() {
    if (!world_.stop({})) return false;
    if (world_.idle_thread_count() == kThreadCount) return true;
    world_.resume();
    return false;
  }

  // `progress_count` reaches `expected` only after the pause.
  void expect_progress_after_pause(std::size_t expected) {
    usleep(20'000);
    EXPECT_EQ(progress_count, 0U);
    world_.resume();
    while (progress_count < expected) usleep(1000);
    while (!world_.stop({})) usleep(1000);
  }

  static constexpr os::KernelSigaction make_counting_action() {
    return {.handler = [](int, siginfo_t*, void*) { ++progress_count; },
            .flags = SA_RESTART | os::KernelSigaction::kHasRestorer,
            .restorer = gcm_return_from_signal};
  }

  static inline std::atomic<std::size_t> progress_count = 0;
  std::array<int, 2> pipe_{};
  std::vector<std::jthread> readers_;
};

TEST_F(IdleThreadTest, ReturnsFromItsCallOnlyAfterThePause) {
  close(std::exchange(pipe_[1], -1));
  expect_progress_after_pause(kThreadCount);
}

TEST_F(IdleThreadTest, EntersAHandlerOnlyAfterThePause) {
  make_counting_action().install(SIGUSR1);
  for (std::jthread& reader : readers_) pthread_kill(reader.native_handle(), SIGUSR1);
  expect_progress_after_pause(kThreadCount);
}

TEST_F(IdleThreadTest, IsSignalledWhileAHandlerBypassesTheStubs) {
  world_.resume();
  make_counting_action().install_raw(SIGUSR1);
  while (!world_.stop({})) usleep(1000);
  EXPECT_EQ(world_.idle_thread_count(), 0U);
  pthread_kill(readers_[0].native_handle(), SIGUSR1);
  expect_progress_after_pause(1);
}

TEST_F(IdleThreadTest, IsSignalledInsideAOneShotHandlerThatBypassedTheStubs) {
  static std::atomic<bool> may_return;
  for (const unsigned long stack_flag : {0, SA_ONSTACK}) {
    world_.resume();
    may_return = false;
    progress_count = 0;
    os::KernelSigaction action = make_counting_action();
    action.flags |= SA_RESETHAND | stack_flag;
    action.handler = [](int, siginfo_t*, void*) {
      while (!may_return) ++progress_count;
    };
    action.install_raw(SIGUSR1);
    pthread_kill(readers_[0].native_handle(), SIGUSR1);
    while (progress_count == 0) usleep(1000);
    while (!world_.stop({})) usleep(1000);
    EXPECT_LT(world_.idle_thread_count(), kThreadCount);
    may_return = true;
    world_.resume();
    while (!try_stop_with_idle_threads()) usleep(1000);
  }
}

TEST(SuspendSignal, DoesNotOutliveExec) {
  const auto exec_with_signal_pending = [] {
    os::install_suspend_signal();
    const os::SignalsBlocked all;
    os::send_suspend_signal(os::thread_id(), 0);
    execl("/bin/grep", "grep", "-Eq", "^SigPnd:\\s0+$", "/proc/self/status", nullptr);
  };
  EXPECT_EXIT(exec_with_signal_pending(), testing::ExitedWithCode(0), "");
}

TEST(ProtectedRanges, LiftingTheMiddleLeavesBothEnds) {
  ProtectedRanges ranges;
  ranges.add({100, 200});
  ranges.add({300, 400});
  ranges.remove({150, 350});
  ranges.remove({110, 120});
  EXPECT_EQ(std::vector(std::from_range, ranges.all()),
            (std::vector<Range>{{100, 110}, {120, 150}, {350, 400}}));
  EXPECT_TRUE(ranges.overlaps({0, 101}));
  EXPECT_FALSE(ranges.overlaps({150, 350}));
}

}  // namespace
}  // namespace gcm
