#include "platform/x86_64/context.hpp"

#include <asm/hwcap2.h>
#include <asm/prctl.h>
#include <sys/auxv.h>

#include "platform/linux/syscall.hpp"

namespace gcm::os {

std::array<Address, 2> get_segment_bases() {
  std::array<Address, 2> bases{};
  if ((getauxval(AT_HWCAP2) & HWCAP2_FSGSBASE) != 0) {
    asm volatile("rdfsbase %0; rdgsbase %1" : "=r"(bases[0]), "=r"(bases[1]));
  } else {
    system_call(SYS_arch_prctl, ARCH_GET_FS, bases.data());
    system_call(SYS_arch_prctl, ARCH_GET_GS, &bases[1]);
  }
  return bases;
}

}  // namespace gcm::os
