#include "runtime/request_handler.hpp"

#include <atomic>
#include <bit>

#include "platform/glibc/suspend_signal.hpp"
#include "platform/linux/seccomp.hpp"
#include "profiler/heap_profiler.hpp"
#include "profiler/site_report.hpp"
#include "runtime/runtime.hpp"
#include "runtime/signal_safe_call.hpp"
#include "runtime/statistics_json.hpp"

namespace gcm {
namespace {

using leaks::MessageType;

static_assert(leaks::kRequestSignal == os::kSuspendSignal);

[[gnu::section(GCM_MARKER_SECTION), gnu::used, gnu::retain]] const char kMarker[] =
    GCMALLOC_VERSION;

constinit std::atomic<bool> handles_requests = false;

// Needs no collector lock, so that a process that is always in a cycle replies too.
void try_send_statistics(const leaks::ServerAddress& server) {
  try_call_from_signal_handler([&server] {
    const leaks::ReportConnection connection(server);
    const auto send = [&](std::span<const char> json) {
      connection.send(MessageType::kStatistics, json);
    };
    os::TextWriter writer(send);
    write_statistics_json(writer, get_reported_statistics(Runtime::get()));
  });
}

// The command repeats a request that interrupted the allocator or the collector.
void try_reply(const siginfo_t& info, const ucontext_t& interrupted) {
  os::probe_seccomp_filter();
  if (os::confined || !os::allows(os::Feature::kUnixSocket)) return;
  const auto request = std::bit_cast<leaks::RequestValue>(info.si_value);
  const leaks::ServerAddress server{.socket_number = request.socket_number,
                                    .secret = info.si_errno};
  if (static_cast<MessageType>(request.message_type) == MessageType::kStatistics) {
    try_send_statistics(server);
  } else if (leaks::HeapProfiler* profiler = Runtime::get().profiler()) {
    profiler->try_send_report(server, interrupted);
  } else {
    Runtime& runtime = Runtime::get();
    runtime.collector().try_run_locked(
        [&](Address) { leaks::send_site_report(server, runtime.heap(), runtime.collector()); });
  }
}

}  // namespace

void start_request_handler() {
  handles_requests = true;
  os::set_request_handler(try_reply);
  reinstall_request_handler();
}

void reinstall_request_handler() {
  if (handles_requests && !os::confined) os::install_suspend_signal();
}

void mark_process_confined() {
  static constinit std::atomic_flag is_marked;
  if (!handles_requests || is_marked.test_and_set()) return;
  const auto file =
      static_cast<int>(os::sys::memfd_create(leaks::kConfinedMappingName, MFD_CLOEXEC));
  if (file < 0) return;
  os::sys::mmap(Range::sized(0, kSystemPageSize), PROT_NONE, MAP_PRIVATE, file);
  os::sys::close(file);
}

IgnoreRequestsScope::IgnoreRequestsScope() : is_active_(handles_requests && !os::confined) {
  if (!is_active_) return;
  previous_action_ = os::KernelSigaction::get_raw(leaks::kRequestSignal);
  os::KernelSigaction{
      .handler = reinterpret_cast<os::KernelSigaction::Handler>(reinterpret_cast<Address>(SIG_IGN))}
      .install_raw(leaks::kRequestSignal);
}

IgnoreRequestsScope::~IgnoreRequestsScope() {
  if (is_active_) previous_action_.install_raw(leaks::kRequestSignal);
}

}  // namespace gcm
