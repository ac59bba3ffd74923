// Exceptions in flight, being handled or stored in an exception_ptr survive collections.
#include "case.h"

#include <exception>
#include <vector>

namespace {

struct Failure {
  void* canary;
};

struct AllocatesWhileUnwinding {
  ~AllocatesWhileUnwinding() { leak_bytes(LEAK_BYTES / CANARY_COUNT / 2); }
};

OPAQUE void raise_failure(size_t id) {
  AllocatesWhileUnwinding guard;
  throw Failure{allocate_canary(id)};
}

}  // namespace

int main() {
  pthread_t leaking_thread = start_leaking_thread();
  std::vector<std::exception_ptr> stored;
  for (size_t id = 0; id < CANARY_COUNT; id++) {
    try {
      raise_failure(id);
    } catch (const Failure& failure) {
      check_canary(failure.canary, id);
      stored.push_back(std::current_exception());
    }
  }
  join_thread(leaking_thread);
  for (size_t id = 0; id < CANARY_COUNT; id++) {
    try {
      std::rethrow_exception(stored[id]);
    } catch (const Failure& failure) {
      check_canary(failure.canary, id);
    }
  }
}
