// The functions of <sanitizer/lsan_interface.h>. They have no effect without `watch=leaks`.

#include <climits>
#include <cstdlib>
#include <string_view>

#include "export.hpp"
#include "platform/linux/system_calls.hpp"
#include "profiler/heap_profiler.hpp"
#include "runtime/runtime.hpp"

using namespace gcm;

// The program may define these.
extern "C" {
[[gnu::weak]] GCM_EXPORT int __lsan_is_turned_off();
[[gnu::weak]] GCM_EXPORT const char* __lsan_default_options();
[[gnu::weak]] GCM_EXPORT const char* __lsan_default_suppressions();
}

namespace {

// LeakSanitizer's, and the gcmalloc command's.
constexpr int kLeakExitStatus = 23;

leaks::HeapProfiler* get_leak_profiler() {
  leaks::HeapProfiler* profiler = Runtime::get().profiler();
  return profiler != nullptr && profiler->finds_leaks() ? profiler : nullptr;
}

void append_line(Vector<char>& text, const char* line) {
  if (line == nullptr) return;
  text.append_range(std::string_view{line});
  text.push_back('\n');
}

[[gnu::constructor]] void read_sanitizer_settings() {
  leaks::HeapProfiler* profiler = get_leak_profiler();
  if (profiler == nullptr) return;
  leaks::SanitizerState& state = profiler->sanitizer();
  state.query_turned_off = __lsan_is_turned_off;
  if (__lsan_default_suppressions != nullptr) {
    append_line(state.suppressions, __lsan_default_suppressions());
  }
  if (__lsan_default_options != nullptr) append_line(state.options, __lsan_default_options());
  append_line(state.options, std::getenv("LSAN_OPTIONS"));
  state.working_directory.resize(PATH_MAX);
  state.working_directory.resize(std::max(os::sys::getcwd(state.working_directory) - 1, 0L));
}

}  // namespace

extern "C" {

GCM_EXPORT void __lsan_disable() {
  if (get_leak_profiler() != nullptr) ++this_thread.leak_check_disable_depth;
}

GCM_EXPORT void __lsan_enable() {
  if (this_thread.leak_check_disable_depth != 0) --this_thread.leak_check_disable_depth;
}

GCM_EXPORT void __lsan_ignore_object(const void* pointer) {
  if (leaks::HeapProfiler* profiler = get_leak_profiler()) profiler->ignore_block(pointer);
}

GCM_EXPORT void __lsan_register_root_region(const void* begin, std::size_t size) {
  if (leaks::HeapProfiler* profiler = get_leak_profiler()) {
    profiler->sanitizer().add_root_region(Range::sized(address_of(begin), size));
  }
}

GCM_EXPORT void __lsan_unregister_root_region(const void* begin, std::size_t size) {
  if (leaks::HeapProfiler* profiler = get_leak_profiler()) {
    profiler->sanitizer().remove_root_region(Range::sized(address_of(begin), size));
  }
}

GCM_EXPORT void __lsan_do_leak_check() {
  leaks::HeapProfiler* profiler = get_leak_profiler();
  if (profiler != nullptr && profiler->check_leaks_now(true)) os::sys::exit_group(kLeakExitStatus);
}

GCM_EXPORT int __lsan_do_recoverable_leak_check() {
  leaks::HeapProfiler* profiler = get_leak_profiler();
  return profiler != nullptr && profiler->check_leaks_now(false) ? 1 : 0;
}

}  // extern "C"
