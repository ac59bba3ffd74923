// Capabilities belong to a thread, and glibc aborts if threads disagree on the result of setresgid.
// A single-threaded program may keep CAP_SETGID across setresuid and then change its group.
#include "case.h"

#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

static void* volatile live_blocks[64];

int main(void) {
  if (geteuid() != 0) SKIP("requires root");
  for (size_t i = 0; i < 64; i++)
    live_blocks[i] = allocate_filled(MIB);  // Large enough for the collector to start threads.
  leak_bytes(LEAK_BYTES / 2);
  MUST(prctl(PR_SET_KEEPCAPS, 1, 0, 0, 0) == 0);
  MUST(setresuid(65534, 65534, 65534) == 0);
  struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
  struct __user_cap_data_struct sets[2] = {
      {.effective = 1 << CAP_SETGID, .permitted = 1 << CAP_SETGID}};
  MUST(syscall(SYS_capset, &header, sets) == 0);
  MUST(setresgid(65534, 65534, 65534) == 0);
}
