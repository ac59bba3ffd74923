// Declares its leaks through LeakSanitizer's interface. Each argument is a step.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

[[gnu::weak]] void __lsan_disable(void);
[[gnu::weak]] void __lsan_enable(void);
[[gnu::weak]] void __lsan_ignore_object(const void* pointer);
[[gnu::weak]] void __lsan_register_root_region(const void* begin, size_t size);
[[gnu::weak]] void __lsan_unregister_root_region(const void* begin, size_t size);
[[gnu::weak]] void __lsan_do_leak_check(void);
[[gnu::weak]] int __lsan_do_recoverable_leak_check(void);

static void* volatile sink;
static int is_turned_off;

const char* __lsan_default_suppressions(void) { return "leak:create_known_leak\n"; }
const char* __lsan_default_options(void) { return getenv("DEFAULT_OPTIONS"); }
int __lsan_is_turned_off(void) { return is_turned_off; }

[[gnu::noipa]] static void create_known_leak(void) { sink = malloc(1000); }
[[gnu::noipa]] static void create_other_leak(void) { sink = malloc(7); }

// 16 bytes that point to 32.
[[gnu::noipa]] static void** create_pair(void) {
  void** holder = malloc(16);
  *holder = malloc(32);
  return holder;
}

[[gnu::noipa]] static void run_step(const char* step) {
  if (strcmp(step, "known") == 0) create_known_leak();
  if (strcmp(step, "other") == 0) create_other_leak();
  if (strcmp(step, "ignore") == 0) __lsan_ignore_object(create_pair() + 1);
  if (strcmp(step, "disable") == 0) __lsan_disable();
  if (strcmp(step, "enable") == 0) __lsan_enable();
  if (strcmp(step, "register") == 0) __lsan_register_root_region(create_pair(), 8);
  if (strcmp(step, "unregister") == 0) {
    void** holder = create_pair();
    __lsan_register_root_region(holder, 8);
    __lsan_unregister_root_region(holder, 8);
  }
  if (strcmp(step, "turn-off") == 0) is_turned_off = 1;
  if (strcmp(step, "check") == 0) __lsan_do_leak_check();
  if (strcmp(step, "query") == 0) printf("%d", __lsan_do_recoverable_leak_check());
  sink = nullptr;
}

[[gnu::noipa]] static void clear_stack(void) {
  char dead[16384];
  explicit_bzero(dead, sizeof dead);
}

int main(int argc, char** argv) {
  setvbuf(stdout, nullptr, _IONBF, 0);
  for (int index = 1; index < argc; ++index) {
    run_step(argv[index]);
    clear_stack();
  }
}
