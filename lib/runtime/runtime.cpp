#include "runtime/runtime.hpp"

#include <sys/auxv.h>

#include <algorithm>
#include <cerrno>
#include <new>
#include <string_view>

#include "platform/glibc/environment.hpp"
#include "platform/glibc/self_test.hpp"
#include "platform/linux/log.hpp"
#include "platform/linux/system_calls.hpp"
#include "profiler/heap_profiler.hpp"
#include "runtime/heap_warnings.hpp"

namespace gcm {
namespace {

// As shells report a command that was used wrongly.
constexpr int kBadOptionsStatus = 2;

std::string_view get_options_text() {
  if (getauxval(AT_SECURE) != 0) return {};
  const std::string_view name = kOptionsVariable;
  for (char** entry = os::get_environment(); *entry != nullptr; ++entry) {
    std::string_view text = *entry;
    if (!text.starts_with(name) || text.size() == name.size() || text[name.size()] != '=') continue;
    text.remove_prefix(name.size() + 1);
    return text;
  }
  return {};
}

Collector::Settings make_collector_settings(const Options& options) {
  return {.pacing = {.growth_percent = options.growth,
                     .pause = options.pause,
                     .concurrent = options.concurrent,
                     .generational = options.generational,
                     .limit = options.limit,
                     .reserve = options.stress != 0 ? 0 : options.reserve,
                     .stress = options.stress != 0,
                     .expects_garbage = is_linked_into_executable()},
          .workers = options.workers,
          .verify = options.verify,
          .records_timeline = !options.trace.empty(),
          .limit_from_cgroup = options.limit == 0,
          .on_heap_warning = log_heap_warning};
}

leaks::HeapProfiler* create_profiler(const Options& options, Heap& heap, Collector& collector) {
  if (options.watch == WatchMode::kNone) return nullptr;
  void* memory = os::map_private(sizeof(leaks::HeapProfiler));
  if (memory == nullptr) os::fatal("cannot map memory for the heap profiler");
  return new (memory) leaks::HeapProfiler({.mode = options.watch,
                                           .report_to = options.report_to,
                                           .allows_fast_path = options.allows_fast_path(),
                                           .runs_libc_freeres = options.libc_freeres},
                                          heap, collector);
}

}  // namespace

Runtime::Runtime(const Options& options)
    : options_(options),
      heap_(fast_path::shared.heap, tracker_, options.stress != 0),
      collector_(heap_, tracker_, make_collector_settings(options)),
      profiler_(create_profiler(options, heap_, collector_)),
      allocator_(options_, heap_, collector_,
                 profiler_ != nullptr ? profiler_->observer() : nullptr) {}

// No second thread can exist yet: starting one allocates.
Runtime& Runtime::start() {
  const int saved_errno = errno;
  const std::string_view text = get_options_text();
  auto* memory = static_cast<char*>(os::map_private(sizeof(Runtime) + text.size()));
  if (memory == nullptr) os::fatal("cannot map memory to start with");
  // Servers overwrite their environment to change the name that ps shows.
  char* copy = memory + sizeof(Runtime);
  std::ranges::copy(text, copy);
  const auto options = parse_options({copy, text.size()});
  if (!options) {
    os::log_error("%s: %s", kOptionsVariable, options.error().message());
    os::sys::exit_group(kBadOptionsStatus);  // Our _exit would start the runtime.
  }
  os::configure_log(options->log);
  auto* runtime = new (memory) Runtime(*options);
  instance.store(runtime, std::memory_order_release);
  runtime->allocator_.refresh_kept_libraries();
  if (const char* failure = os::test_pointer_mangling())
    runtime->collector_.stop_reclaiming(failure);
  errno = saved_errno;
  return *runtime;
}

}  // namespace gcm
