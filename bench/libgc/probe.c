// Preloaded into a program that runs on libgc. At exit it writes, to the file that PROBE_OUTPUT
// names, the milliseconds of CPU time in collections and of the longest one.

#define GC_THREADS
#include <gc/gc.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static double cpu_ms;
static double longest_pause_ms;

static double read_clock_ms(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return (now.tv_sec * 1e3) + (now.tv_nsec / 1e6);
}

// A collection holds the allocation lock from start to end, so it blocks every allocating thread.
static void on_collection_event(GC_EventType event) {
  static double start_ms;
  static double start_cpu_ms;
  if (event == GC_EVENT_START) {
    start_ms = read_clock_ms(CLOCK_MONOTONIC);
    start_cpu_ms = read_clock_ms(CLOCK_PROCESS_CPUTIME_ID);
  } else if (event == GC_EVENT_END) {
    const double pause_ms = read_clock_ms(CLOCK_MONOTONIC) - start_ms;
    if (pause_ms > longest_pause_ms) longest_pause_ms = pause_ms;
    cpu_ms += read_clock_ms(CLOCK_PROCESS_CPUTIME_ID) - start_cpu_ms;
  }
}

[[gnu::constructor]] static void install_probe() {
  GC_set_on_collection_event(on_collection_event);
}

[[gnu::destructor]] static void write_figures() {
  const char* path = getenv("PROBE_OUTPUT");
  FILE* file = path != nullptr ? fopen(path, "w") : nullptr;
  if (file == nullptr) return;
  fprintf(file, "%f %f\n", cpu_ms, longest_pause_ms);
  fclose(file);
}
