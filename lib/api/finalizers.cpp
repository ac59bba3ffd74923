#include <gcmalloc.h>

#include "api/support.hpp"
#include "runtime/finalizer_runner.hpp"

using namespace gcm;
using namespace gcm::api;

int gcm_exchange_finalizer(void* block, gcm_finalizer* finalizer) {
  FinalizerRunner::get().ensure_initialized();
  const auto replaced = get_references().finalizers().exchange(
      block, {finalizer->function, finalizer->data},
      finalizer->ordered != 0 ? FinalizerOrder::kOrdered : FinalizerOrder::kAny);
  if (replaced) {
    finalizer->function = replaced->function;
    finalizer->data = replaced->data;
  }
  return to_status(replaced.has_value(), EINVAL);
}

int gcm_set_finalizer(void* block, gcm_finalizer_function function, void* data) {
  FinalizerRunner::get().ensure_initialized();
  const auto replaced =
      get_references().finalizers().exchange(block, {function, data}, FinalizerOrder::kAny);
  return to_status(replaced.has_value(), EINVAL);
}

size_t gcm_finalizers_due() { return get_references().finalizers().get_ready_count(); }
size_t gcm_run_finalizers() { return FinalizerRunner::get().run_all(); }

void gcm_use_finalizer_thread(int enabled) {
  FinalizerRunner::get().set_thread_enabled(enabled != 0);
}
