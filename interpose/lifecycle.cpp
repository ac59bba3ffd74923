// Joins the runtime to the start of the process, its forks and its end.

#include <atomic>

#include "export.hpp"
#include "next.hpp"
#include "profiler/heap_profiler.hpp"
#include "runtime/exit_reports.hpp"
#include "runtime/fork_coordinator.hpp"
#include "runtime/request_handler.hpp"
#include "runtime/runtime.hpp"
#include "runtime/thread_start.hpp"

using namespace gcm;

// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" GCM_EXPORT int __register_atfork(void (*prepare)(), void (*parent)(), void (*child)(),
                                            void* library);
// NOLINTEND(bugprone-reserved-identifier)

namespace {

ForkCoordinator get_fork_coordinator() {
  return {Runtime::get(), ForkCoordinator::Kind::kWithHandlers};
}

// The first handlers to be registered run last before a fork and first after it, so all the
// program's handlers can allocate.
void register_fork_handlers() {
  static constinit std::atomic_flag registered;
  if (registered.test_and_set()) return;
  GCM_NEXT(__register_atfork)([] { get_fork_coordinator().prepare_fork(); },
                              [] { get_fork_coordinator().finish_fork(false); },
                              [] { get_fork_coordinator().finish_fork(true); }, nullptr);
}

[[gnu::constructor]] void start_library() {
  Runtime::get();  // Bad options stop the program before main.
  interpose::resolve_next_functions();
  register_fork_handlers();
  start_main_thread();
  Runtime& runtime = Runtime::get();
  leaks::HeapProfiler* profiler = runtime.profiler();
  if (profiler != nullptr) profiler->start();
  if (runtime.options().listen) start_request_handler();
}

[[gnu::destructor]] void finish_library() { write_exit_reports(Runtime::get()); }

}  // namespace

int __register_atfork(void (*prepare)(), void (*parent)(), void (*child)(), void* library) {
  register_fork_handlers();
  return GCM_NEXT(__register_atfork)(prepare, parent, child, library);
}
