#include "platform/linux/seccomp.hpp"

#include <gtest/gtest.h>
#include <linux/seccomp.h>
#include <sys/syscall.h>

#include <array>

namespace gcm::os {
namespace {

std::array<sock_filter, 4> filter_killing(unsigned number) {
  return {{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
           BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
           BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)}};
}

TEST(Seccomp, CollectingGoesOnWithoutUserfaultfd) {
  EXPECT_TRUE(allows_collecting(filter_killing(SYS_userfaultfd)));
}

TEST(Seccomp, CollectingEndsWithoutTheStopSignal) {
  EXPECT_FALSE(allows_collecting(filter_killing(SYS_rt_tgsigqueueinfo)));
}

TEST(Seccomp, AnUnknownInstructionCountsAsRefusal) {
  auto filter = filter_killing(SYS_reboot);
  filter[0] = BPF_STMT(BPF_MISC | BPF_TXA, 0);
  EXPECT_FALSE(allows_collecting(filter));
}

}  // namespace
}  // namespace gcm::os
