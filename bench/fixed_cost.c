// What roots cost a cycle. Run it with the library preloaded.
//
// Usage: fixed-cost [DIVISOR]    DIVISOR shrinks every size.
//
// Each row is a child process that sets up its roots, and then times a leak of 256 MiB and a cycle.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <err.h>
#include <gcmalloc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

constexpr size_t MIB = 1024 * 1024;
constexpr size_t PAGE = 4096;
constexpr size_t BLOCK = 256;
constexpr size_t CYCLE_COUNT = 5;

static double get_seconds(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static char* map_touched(size_t size, int sharing) {
  char* region = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_ANONYMOUS | sharing, -1, 0);
  if (region == MAP_FAILED) err(1, "mmap of %zu bytes", size);
  return memset(region, 1, size);
}

static void set_up_nothing(size_t) {}

static void set_up_shared_segment(size_t size) { map_touched(size, MAP_SHARED); }

// Alternating protections keep the kernel from merging neighbours.
static void set_up_mappings(size_t count) {
  char* region = map_touched(count * PAGE, MAP_PRIVATE);
  for (size_t index = 0; index < count; index += 2) {
    if (mprotect(region + index * PAGE, PAGE, PROT_READ) != 0) err(1, "mapping %zu", index);
  }
}

static void* wait_for_ever(void*) {
  for (;;) pause();
  return nullptr;
}

static void set_up_threads(size_t count) {
  for (size_t index = 0; index < count; index++) {
    pthread_t thread;
    if (pthread_create(&thread, nullptr, wait_for_ever, nullptr) != 0) errx(1, "thread %zu", index);
  }
}

static const struct {
  const char* name;
  void (*set_up)(size_t size);
  size_t size;
} CASES[] = {{"nothing", set_up_nothing, 0},
             {"1 GiB shared", set_up_shared_segment, 1024 * MIB},
             {"60,000 mappings", set_up_mappings, 60'000},
             {"1,000 threads", set_up_threads, 1000},
             {"10,000 threads", set_up_threads, 10'000}};

static void* find_function(const char* name) {
  void* function = dlsym(RTLD_DEFAULT, name);
  if (!function) errx(2, "%s is undefined: preload libgcmalloc.so", name);
  return function;
}

static void measure_case(size_t index, size_t divisor) {
  typeof(gcm_get_stats)* get_stats = find_function("gcm_get_stats");
  typeof(gcm_collect)* collect = find_function("gcm_collect");
  CASES[index].set_up(CASES[index].size / divisor);

  const double start = get_seconds();
  for (size_t leaked = 0; leaked < 256 * MIB / divisor; leaked += BLOCK)
    explicit_bzero(malloc(BLOCK), BLOCK);
  const double leak_seconds = get_seconds() - start;
  const gcm_stats after_leak = get_stats();

  uint64_t shortest_ns = UINT64_MAX;
  for (size_t cycle = 0; cycle < CYCLE_COUNT; cycle++) {
    const uint64_t before_ns = get_stats().total_pause_ns;
    collect();
    const uint64_t pause_ns = get_stats().total_pause_ns - before_ns;
    if (pause_ns < shortest_ns) shortest_ns = pause_ns;
  }
  printf("| %s | %.2f | %lu | %lu | %lu | %.3f |\n", CASES[index].name, leak_seconds,
         after_leak.full_collections + after_leak.minor_collections,
         after_leak.abandoned_collections, after_leak.heap_bytes / MIB, (double)shortest_ns / 1e6);
}

int main(int argc, char** argv) {
  const long divisor = argc > 1 ? strtol(argv[1], nullptr, 10) : 1;
  if (argc > 2 || divisor < 1) errx(2, "usage: fixed-cost [DIVISOR], with DIVISOR at least 1");
  puts("| beside | leak (s) | cycles | abandoned | heap (MiB) | pauses of a full cycle (ms) |");
  puts("|---|--:|--:|--:|--:|--:|");
  for (size_t index = 0; index < sizeof CASES / sizeof *CASES; index++) {
    fflush(stdout);
    const pid_t child = fork();
    if (child == 0) {
      measure_case(index, (size_t)divisor);
      exit(0);
    }
    int status = 0;
    if (waitpid(child, &status, 0) != child || status != 0) errx(1, "%s failed", CASES[index].name);
  }
}
