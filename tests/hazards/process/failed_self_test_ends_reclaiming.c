// With a setjmp whose mangling is unknown, nothing is reclaimed and the statistics say why.
#include "case.h"

// The dynamic linker binds the library's call to this.
[[gnu::visibility("default")]] int _setjmp(void* buffer) {
  memset(buffer, 0x5a, 8 * sizeof(void*));
  return 0;
}

int main() {
  gcm_stats (*get_stats)(void) = dlsym(RTLD_DEFAULT, "gcm_get_stats");
  if (!get_stats) SKIP("gcmalloc is not preloaded");
  leak_bytes(CYCLE_BYTES / 2);
  gcm_stats stats = get_stats();
  const char* reason = stats.why_not_reclaiming;
  EXPECT(reason && strstr(reason, "self-test failed"), "the reason is: %s",
         reason ? reason : "none");
  EXPECT(stats.reclaimed_bytes == 0, "%lu bytes were reclaimed", stats.reclaimed_bytes);
}
