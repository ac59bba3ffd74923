// A leaking service. Each argument names a step.

#define _GNU_SOURCE
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { kHiddenCount = 64, kBlockSize = 1000, kMiB = 1 << 20 };

static volatile uint8_t hidden_bytes[sizeof(void*)][kHiddenCount];
static void* volatile last_block;
static void* volatile live_list;

static void require(bool condition) {
  if (!condition) abort();
}

[[gnu::noipa]] static void leak_buffers(void) {
  for (int bytes = 0; bytes < 128 * kMiB; bytes += kBlockSize) {
    last_block = memset(malloc(kBlockSize), 1, kBlockSize);
  }
}

[[gnu::noipa]] static void grow_cache(void) {
  for (int bytes = 0; bytes < 64 * kMiB; bytes += kBlockSize) {
    void** node = malloc(kBlockSize);
    *node = live_list;
    live_list = node;
  }
}

static void free_cache(void) {
  while (live_list != nullptr) {
    void** node = live_list;
    live_list = *node;
    free(node);
  }
}

[[gnu::noipa]] static void hide_blocks(void) {
  for (int index = 0; index < kHiddenCount; ++index) {
    const uintptr_t address = (uintptr_t)malloc(200);
    for (size_t byte = 0; byte < sizeof address; ++byte) {
      hidden_bytes[byte][index] = (uint8_t)(address >> (8 * byte));
    }
  }
}

static void free_half_of_hidden_blocks(void) {
  for (int index = 0; index < kHiddenCount / 2; ++index) {
    uintptr_t address = 0;
    for (size_t byte = 0; byte < sizeof address; ++byte) {
      address |= (uintptr_t)hidden_bytes[byte][index] << (8 * byte);
    }
    free((void*)address);
  }
}

static long get_sleep_count(void) {
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_nvcsw;
}

// Waits for two seconds in which only this thread wakes.
static void wait_until_idle(void) {
  for (int attempt = 0; attempt < 15; ++attempt) {
    const long sleep_count = get_sleep_count();
    sleep(2);
    if (get_sleep_count() == sleep_count + 1) return;
  }
  abort();
}

static void* serve_in_thread(void*) {
  fclose(fopen("ready", "w"));
  require(sleep(120) == 0);  // A request must not shorten this.
  return nullptr;
}

static void serve(void) { serve_in_thread(nullptr); }

static void serve_without_main_thread(void) {
  pthread_t thread;
  require(pthread_create(&thread, nullptr, serve_in_thread, nullptr) == 0);
  pthread_exit(nullptr);
}

static void* block_suspend_signal(void* barrier) {
  const uint64_t all_signals = UINT64_MAX;
  syscall(SYS_rt_sigprocmask, SIG_BLOCK, &all_signals, nullptr, sizeof all_signals);
  pthread_barrier_wait(barrier);
  while (syscall(SYS_pause) != 0) {
  }
  return nullptr;
}

static void prevent_cycles(void) {
  static pthread_barrier_t barrier;
  pthread_t thread;
  pthread_barrier_init(&barrier, nullptr, 2);
  require(pthread_create(&thread, nullptr, block_suspend_signal, &barrier) == 0);
  pthread_barrier_wait(&barrier);
}

static void forbid_sockets(void) {
  struct sock_filter rules[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_socket, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
  require(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
          prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
}

static void replace_standard_error(void) {
  require(dup2(open("data", O_WRONLY | O_CREAT, 0600), STDERR_FILENO) == STDERR_FILENO);
}

static void terminate(void) { raise(SIGTERM); }

static const struct {
  const char* name;
  void (*run)(void);
} kSteps[] = {
    {"leak", leak_buffers},
    {"grow", grow_cache},
    {"shrink", free_cache},
    {"hide", hide_blocks},
    {"free-hidden", free_half_of_hidden_blocks},
    {"idle", wait_until_idle},
    {"serve", serve},
    {"serve-in-thread", serve_without_main_thread},
    {"prevent-cycles", prevent_cycles},
    {"forbid-sockets", forbid_sockets},
    {"replace-stderr", replace_standard_error},
    {"terminate", terminate},
    {"abort", abort},
};

int main(int, char** arguments) {
  while (*++arguments != nullptr) {
    size_t index = 0;
    while (strcmp(kSteps[index].name, *arguments) != 0) {
      require(++index < sizeof kSteps / sizeof *kSteps);
    }
    kSteps[index].run();
  }
}
