// Negative controls: without the root under test, nothing else in the cases of this directory keeps
// the canaries.
#include "masked_pointer.h"

#include <fcntl.h>

enum location { DATA, TLS, PRIVATE_MAPPING, SHARED_MAPPING, FILE_MAPPING, LOCATION_COUNT };

static void check_excluded_location(size_t location) {
  static void* in_data[CANARY_COUNT];
  static thread_local void* in_tls[CANARY_COUNT];
  void** locations[] = {[DATA] = in_data,
                        [TLS] = in_tls,
                        [PRIVATE_MAPPING] = map_anonymous(sizeof in_data, MAP_PRIVATE),
                        [SHARED_MAPPING] = map_anonymous(sizeof in_data, MAP_SHARED),
                        [FILE_MAPPING] = mmap(nullptr, sizeof in_data, PROT_READ | PROT_WRITE,
                                              MAP_PRIVATE, open("/proc/self/exe", O_RDONLY), 0)};
  void** slots = locations[location];
  typeof(gcm_exclude_roots)* exclude_roots = dlsym(RTLD_DEFAULT, "gcm_exclude_roots");
  MUST(slots != MAP_FAILED && exclude_roots(slots, sizeof in_data) == 0);
  allocate_canaries(slots, CANARY_COUNT);
  leak_bytes(CYCLE_BYTES);
  check_canaries(slots, CANARY_COUNT);
}

static void check_stack(size_t) {
  void* slots[CANARY_COUNT];
  allocate_canaries(slots, CANARY_COUNT);
  toggle_masks(slots, CANARY_COUNT);
  leak_bytes(CYCLE_BYTES);
  toggle_masks(slots, CANARY_COUNT);
  check_canaries(slots, CANARY_COUNT);
}

static void check_protected_block(size_t) {
  void** slots = aligned_alloc(4 * KIB, 4 * KIB);
  allocate_canaries(slots, CANARY_COUNT);
  toggle_masks(slots, CANARY_COUNT);
  MUST(mprotect(slots, 4 * KIB, PROT_NONE) == 0);
  leak_bytes(CYCLE_BYTES);
  MUST(mprotect(slots, 4 * KIB, PROT_READ | PROT_WRITE) == 0);
  toggle_masks(slots, CANARY_COUNT);
  check_canaries(slots, CANARY_COUNT);
}

constexpr size_t REGISTER_COUNT = 14;

// Stands for the cases that move the slots into registers.
OPAQUE void* hold_in_no_register(void* slots) {
  toggle_masks(slots, REGISTER_COUNT);
  __asm__ volatile(AWAIT_RELEASE : [state] "+m"(hold_state) : : "memory");
  toggle_masks(slots, REGISTER_COUNT);
  return nullptr;
}

static void check_registers(size_t) { expect_thread_holds(hold_in_no_register, REGISTER_COUNT); }
static void check_exit_handlers(size_t) { expect_exit_handlers_hold(false); }

int main() {
  for (size_t location = 0; location < LOCATION_COUNT; location++)
    expect_canary_is_lost(check_excluded_location, location);
  expect_canary_is_lost(check_stack, 0);
  expect_canary_is_lost(check_protected_block, 0);
  expect_canary_is_lost(check_registers, 0);
  expect_canary_is_lost(check_exit_handlers, 0);
}
