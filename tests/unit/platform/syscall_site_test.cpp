#include "platform/x86_64/syscall_site.hpp"

#include <gtest/gtest.h>

#include <array>
#include <thread>

#include "platform/glibc/pointer_mangling.hpp"
#include "platform/glibc/self_test.hpp"

// Never executed. Each label is that of a syscall instruction or a return address.
asm(R"(
  .pushsection .text
  .fill 64, 1, 0x90
  mov $7, %eax
  mov $0xb8, %r8d
  lea 0xb8(%rsp), %rdi
site_after_constant: syscall
  mov %r13d, %eax
  xor %edi, %edi
site_after_copy: syscall
  mov %rdi, %rax
  mov %rsi, %rdi
site_after_lost_value: syscall
  mov $7, %eax
  call *%rbx
site_after_call: syscall
  nop
1:
  endbr64
  mov %rsi, %rax
  mov %rcx, %rsi
site_in_leaf: syscall
  ret
  mov $232, %esi
  push $0
  call 1b
return_after_constant:
  mov 8(%rsp), %rsi
  push %r8
  call 1b
return_after_stack_load:
  .popsection
)");
extern "C" const char site_after_constant[], site_after_copy[], site_after_lost_value[],
    site_after_call[], site_in_leaf[], return_after_constant[], return_after_stack_load[];

namespace gcm::os {
namespace {

std::optional<long> find_number_at(const char* site, const char* return_address = nullptr) {
  const std::array<Address, 4> stack{address_of(return_address), 101, 102, 103};
  mcontext_t registers{};
  registers.gregs[REG_RSP] = static_cast<greg_t>(address_of(stack.data()));
  registers.gregs[REG_R13] = 202;
  return find_syscall_number(address_of(site), registers);
}

TEST(SyscallSite, FindsAConstantBehindOperandsThatLookLikeALoad) {
  EXPECT_EQ(find_number_at(site_after_constant), 7);
}

TEST(SyscallSite, ReadsAPreservedRegister) { EXPECT_EQ(find_number_at(site_after_copy), 202); }

TEST(SyscallSite, DoesNotGuessAValueThatWasOverwritten) {
  EXPECT_EQ(find_number_at(site_after_lost_value), std::nullopt);
  EXPECT_EQ(find_number_at(site_after_call), std::nullopt);
}

TEST(SyscallSite, FollowsAnArgumentIntoTheCaller) {
  EXPECT_EQ(find_number_at(site_in_leaf, return_after_constant), 232);
  EXPECT_EQ(find_number_at(site_in_leaf, return_after_stack_load), 103);
}

TEST(SelfTest, PassesOnThisGlibc) {
  EXPECT_STREQ(test_pointer_mangling(), nullptr);
  std::jthread([] { EXPECT_STREQ(test_call_restart(), nullptr); }).join();
}

TEST(SelfTest, RejectsAWrongPointerGuard) {
  EXPECT_FALSE(demangles_jump_buffer(get_pointer_guard() ^ 1));
}

}  // namespace
}  // namespace gcm::os
