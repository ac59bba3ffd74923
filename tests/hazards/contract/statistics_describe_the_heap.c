// malloc_stats, malloc_info and mallctl count a block from malloc.
#include "case.h"

#include <malloc.h>

constexpr size_t SIZE = 8 * MIB;

static void expect_size_after(const char* text, const char* label) {
  const char* found = strstr(text, label);
  EXPECT(found, "no '%s' in: %s", label, text);
  size_t size = strtoul(found + strlen(label), nullptr, 10);
  EXPECT(size >= SIZE && size < 4 * SIZE, "'%s' is followed by %zu", label, size);
}

static void append_text(void* stream, const char* text) { fputs(text, stream); }

int main() {
  void* block = allocate_filled(SIZE);
  static char text[4 * KIB];
  FILE *stream = fmemopen(text, sizeof text, "w"), *original_stderr = stderr;
  stderr = stream;
  malloc_stats();
  stderr = original_stderr;
  MUST(malloc_info(0, stream) == 0);
  void (*print_statistics)(void (*)(void*, const char*), void*, const char*) =
      dlsym(RTLD_DEFAULT, "malloc_stats_print");
  MUST(print_statistics);
  print_statistics(append_text, stream, "J");
  fclose(stream);
  expect_size_after(text, "in use bytes     =");
  expect_size_after(text, "<system type=\"current\" size=\"");
  expect_size_after(text, "\"allocated\":");

  int (*control)(const char*, void*, size_t*, void*, size_t) = dlsym(RTLD_DEFAULT, "mallctl");
  int (*get_mib)(const char*, size_t*, size_t*) = dlsym(RTLD_DEFAULT, "mallctlnametomib");
  int (*control_by_mib)(size_t*, size_t, void*, size_t*, void*, size_t) =
      dlsym(RTLD_DEFAULT, "mallctlbymib");
  size_t by_name = 0, by_mib = 0, size = sizeof(size_t), mib[4], mib_length = COUNT_OF(mib);
  MUST(control("stats.allocated", &by_name, &size, nullptr, 0) == 0);
  MUST(get_mib("stats.allocated", mib, &mib_length) == 0);
  MUST(control_by_mib(mib, mib_length, &by_mib, &size, nullptr, 0) == 0);
  EXPECT(by_name >= SIZE && by_mib == by_name, "stats.allocated is %zu and %zu", by_name, by_mib);
  const char* version = nullptr;
  MUST(control("version", &version, &size, nullptr, 0) == 0 && version && *version);
  MUST(control("no.such.name", nullptr, nullptr, nullptr, 0) == ENOENT);
  free(block);
}
