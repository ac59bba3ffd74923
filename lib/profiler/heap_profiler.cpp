#include "profiler/heap_profiler.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/single_threaded.h>

#include "platform/glibc/dynamic_symbols.hpp"
#include "platform/glibc/freeres.hpp"
#include "platform/linux/resources.hpp"
#include "platform/linux/seccomp.hpp"
#include "platform/linux/system_calls.hpp"
#include "profiler/lost_blocks.hpp"
#include "profiler/snapshot_writer.hpp"

namespace gcm::leaks {
namespace {

// A thread in vfork or in a slow system call does not acknowledge a suspension, but soon will.
constexpr unsigned kMaxSuspendAttempts = 20;

// The note on encoded pointers costs about 1 ns a byte, several times as much as the trace.
constexpr std::size_t kMaxDecodedBytes = 8 * kMiB;

// Tracing a smaller heap takes milliseconds, and costs a process less than a copy of it would.
constexpr std::size_t kMinHeapSizeForChild = 8 * kMiB;

// A thread that has been joined stays listed until the kernel has finished with it.
constexpr Duration kThreadExitTimeout = 50ms;

// The kernel has saved every register in `interrupted`. That lies just below the interrupted
// frames, or else on an alternate stack, which is scanned whole.
LiveFrames get_frames_above(const ucontext_t& interrupted) {
  constexpr std::size_t kRedZoneSize = 128;
  constexpr std::size_t kMaxSignalFrameSize = 16 * kKiB;
  const Address live_from = interrupted.uc_mcontext.gregs[REG_RSP] - kRedZoneSize;
  const bool is_on_same_stack = live_from - address_of(&interrupted) < kMaxSignalFrameSize;
  return {.stack_pointer = is_on_same_stack ? address_of(&interrupted) : live_from};
}

MessageType get_message_type(WatchMode mode) {
  if (mode == WatchMode::kSample) return MessageType::kReclaimed;
  return mode == WatchMode::kCheck ? MessageType::kHidden : MessageType::kLeaks;
}

bool wait_until_single_threaded() {
  for (const Instant deadline = os::now() + kThreadExitTimeout; __libc_single_threaded == 0;
       os::sleep_until(os::now() + 1ms)) {
    // The directory has two links and one for each thread.
    struct stat tasks{};
    if (os::sys::newfstatat(AT_FDCWD, "/proc/self/task", tasks) == 0 && tasks.st_nlink == 3) break;
    if (os::now() > deadline) return false;
  }
  return true;
}

Vector<char> concatenate(std::initializer_list<std::string_view> parts) {
  Vector<char> text;
  for (const std::string_view part : parts) text.append_range(part);
  return text;
}

}  // namespace

HeapProfiler::HeapProfiler(const Settings& settings, Heap& heap, Collector& collector)
    : settings_(settings), heap_(heap), collector_(collector), process_(settings.report_to) {
  if (settings.mode == WatchMode::kSample) {
    sampling_.emplace(heap, collector, recorder_, settings.allows_fast_path);
    return;
  }
  // Unlike stop_reclaiming(), this keeps recording the pointers that the kernel holds.
  collector.disable();
  recording_.emplace(*this, heap.page_map());
  if (settings.mode == WatchMode::kCheck) detector_.emplace(heap, collector, recording_->table());
}

AllocationObserver* HeapProfiler::observer() {
  if (sampling_) return &*sampling_;
  return &*recording_;
}

void HeapProfiler::start() {
  process_.start();
  detect_foreign_malloc();
}

// Only a call tells another allocator from a wrapper that passes its calls on. Our block is not
// freed: its address may stay on the stack, where it would hide a later leak at that address.
void HeapProfiler::detect_foreign_malloc() {
  if (!os::is_symbol_preempted("malloc")) return;
  void* const allocate = dlsym(RTLD_DEFAULT, "malloc");
  void* const block = reinterpret_cast<void* (*)(std::size_t)>(allocate)(1);
  if (heap_.page_map().range().contains(address_of(block))) {
    if (recording_) ignore_block(block);
  } else if (Dl_info info{}; dladdr(allocate, &info) != 0) {
    foreign_malloc_module_ = concatenate({*info.dli_fname != '\0' ? info.dli_fname : "it"});
    // The other allocator may be a linked copy of this library, which would report the block.
    reinterpret_cast<void (*)(void*)>(dlsym(RTLD_DEFAULT, "free"))(block);
  }
}

void HeapProfiler::inspect_for_hiding() {
  if (detector_->is_encoding_scan_due()) {
    collector_.try_run_locked([this](Address own) { std::ignore = record_encodings(own); });
  }
  detector_->inspect();
}

void HeapProfiler::free_runtime_blocks() {
  if (settings_.runs_libc_freeres && process_.is_report_due() && wait_until_single_threaded()) {
    os::free_runtime_library_blocks();
  }
}

void HeapProfiler::query_sanitizer() {
  if (sanitizer_.query_turned_off != nullptr) {
    sanitizer_.is_turned_off = sanitizer_.query_turned_off() != 0;
  }
}

void HeapProfiler::send_exit_report() {
  if (!process_.is_report_due()) return;
  query_sanitizer();
  const LiveFrames own = find_live_frames();
  if (sampling_) collector_.collect();
  collector_.run_locked([&](Address) { send_report(process_.get_server(), own); });
}

bool HeapProfiler::try_send_exit_report(const ucontext_t& interrupted, bool may_wait) {
  if (!process_.is_report_due()) return true;
  query_sanitizer();
  if (sampling_ && collector_.try_run_locked([](Address) {})) collector_.collect();
  const auto send = [&](Address) {
    send_report(process_.get_server(), get_frames_above(interrupted));
  };
  return may_wait ? collector_.run_locked(send) : collector_.try_run_locked(send);
}

bool HeapProfiler::try_send_report(const ServerAddress& server, const ucontext_t& interrupted) {
  if (!try_reap_child() || server.socket_number == 0) return false;
  return collector_.try_run_locked([&](Address) {
    const LiveFrames own = get_frames_above(interrupted);
    if (!try_report_from_child(server, own)) send_report(server, own);
  });
}

bool HeapProfiler::try_reap_child() {
  const auto child = reporting_child_.exchange(std::nullopt);
  if (!child || child->try_wait()) return true;
  reporting_child_ = child;
  return false;
}

// The process stops only for its roots and for the fork, and does not wait for the child.
bool HeapProfiler::try_report_from_child(const ServerAddress& server, const LiveFrames& own) {
  Roots& roots = collector_.roots();
  const Range heap = heap_.page_map().range();
  const auto overlaps_heap = [heap](Range range) { return range.overlaps(heap); };
  // The program may rewrite every page meanwhile, and the analysis takes about as much again.
  if (!finds_leaks() || !find_obstacle().empty() || heap.size() < kMinHeapSizeForChild ||
      os::get_memory_headroom().value_or(SIZE_MAX) < 2 * heap.size() ||
      !os::allows(os::Feature::kFork) || !roots.protected_ranges.all().empty() ||
      std::ranges::any_of(roots.mappings.fork_advised_ranges().all(), overlaps_heap)) {
    return false;
  }
  bool has_started = false;
  std::ignore = with_roots_scanned(own, [&](HeapTrace& trace) {
    const MutexLock locked(metadata::lock());
    const auto child = os::SnapshotProcess::start([&] {
      roots.close_files();
      roots.reset_after_fork();
      const ReportConnection connection(server, process_.get_initial_user());
      if (!connection.is_connected()) return;
      if (const Status opened = roots.open_files()) {
        connection.send(MessageType::kLeaks, encode(classify_blocks(trace)));
      } else {
        connection.send(MessageType::kFailure, std::string_view{opened.error().format().data()});
      }
    });
    has_started = child.has_value();
    if (has_started) reporting_child_ = *child;
  });
  return has_started;
}

void HeapProfiler::ignore_block(const void* pointer) {
  if (const auto block = heap_.page_map().block_at(address_of(pointer))) {
    recording_->table().ignore(*block);
  }
}

bool HeapProfiler::check_leaks_now(bool is_final) {
  if (is_final && process_.is_finished()) return false;
  query_sanitizer();
  const LiveFrames own = find_live_frames();
  bool has_leaks = false;
  collector_.run_locked([&](Address) {
    if (is_final && process_.is_report_due()) send_report(process_.get_server(), own);
    const auto report = find_leaks(own);
    has_leaks = report && !report->lost.empty() && !sanitizer_.is_turned_off;
    if (!has_leaks || !process_.is_report_due()) return;
    // Only the command has the symbols that suppressions need.
    has_leaks = ReportConnection(process_.get_server(), process_.get_initial_user())
                    .send(MessageType::kInterimLeaks, encode(*report)) !=
                std::to_underlying(Verdict::kNoLeaks);
  });
  if (is_final) process_.finish();
  return has_leaks;
}

void HeapProfiler::send_report(const ServerAddress& server, const LiveFrames& own) {
  const ReportConnection connection(server, process_.get_initial_user());
  if (!connection.is_connected()) return;
  if (const Vector<char> obstacle = find_obstacle(); !obstacle.empty()) {
    connection.send(MessageType::kFailure, obstacle);
  } else if (const auto report = create_report(own)) {
    connection.send(get_message_type(settings_.mode), encode(*report));
  } else {
    connection.send(MessageType::kFailure, std::string_view{report.error().format().data()});
  }
}

Vector<char> HeapProfiler::find_obstacle() {
  if (!foreign_malloc_module_.empty()) {
    return concatenate({std::string_view{foreign_malloc_module_},
                        " defines its own malloc, whose blocks gcmalloc cannot see"});
  }
  if (!sampling_) return {};
  const Statistics statistics = collector_.statistics();
  if (statistics.full_cycles + statistics.minor_cycles != 0) return {};
  const char* cause = statistics.why_not_reclaiming != nullptr ? statistics.why_not_reclaiming
                                                               : statistics.why_last_abandoned;
  return concatenate({"no collection cycle has completed", cause != nullptr ? ": " : "",
                      cause != nullptr ? cause : ""});
}

std::expected<LeakReport, AbortReason> HeapProfiler::create_report(const LiveFrames& own) {
  if (sampling_) return sampling_->sampler().create_report();
  if (!detector_) return find_leaks(own);
  return record_encodings(own.stack_pointer).and_then([this] {
    return detector_->create_report();
  });
}

std::expected<LeakReport, AbortReason> HeapProfiler::find_leaks(const LiveFrames& own) {
  LeakReport report;
  return with_roots_scanned(own, [&](HeapTrace& trace) { report = classify_blocks(trace); })
      .transform([&] { return std::move(report); });
}

LeakReport HeapProfiler::classify_blocks(HeapTrace& trace) {
  trace.trace();
  Vector<BlockIndex> encoded_targets;
  if (trace.reachability().get_reached().size() < trace.graph().get_block_count()) {
    trace.for_each_encoded_target(
        [&](BlockIndex target, PointerEncoding) { encoded_targets.push_back(target); });
  }
  const auto precedes = [this](StackId left, StackId right) {
    return recorder_.table().precedes(left, right);
  };
  LeakReport report{
      .lost = classify_lost(trace.graph(), trace.reachability(), precedes, encoded_targets),
      .reachable = trace.reachability().group_by_stack()};
  std::erase_if(report.lost, [this](const LostGroup& group) {
    return group.stack < first_stack_after_threaded_fork_;
  });
  return report;
}

Status HeapProfiler::record_encodings(Address own_stack) {
  detector_->collect_accesses();
  return with_roots_scanned({.stack_pointer = own_stack}, [this](HeapTrace& trace) {
    trace.trace();
    detector_->record_encodings(trace);
  });
}

Status HeapProfiler::with_roots_scanned(const LiveFrames& own, Inspector inspect) {
  using enum RootScan::DeadStack;
  Roots& roots = collector_.roots();
  for (unsigned attempt = 1;; ++attempt) {
    const StopTheWorldScope stopped(roots.world, collector_.workers().threads());
    if (!stopped.outcome() && attempt < kMaxSuspendAttempts) continue;
    return stopped.outcome().and_then([&] { return roots.open_files(); }).and_then([&] {
      HeapTrace trace(heap_.page_map(), recording_->table(), roots,
                      detector_ ? SIZE_MAX : kMaxDecodedBytes);
      const auto add_root = [&](const Root& root, Range memory) { trace.add_root(root, memory); };
      const auto dead_stack = first_stack_after_threaded_fork_ ? kSkipped : kSkippedAndEnded;
      RootScan scan(roots, collector_.references(), own, detector_ ? kScanned : dead_stack,
                    sanitizer_.get_root_regions());
      return scan.for_each_root(trace.heap(), add_root).transform([&] { inspect(trace); });
    });
  }
}

Vector<char> HeapProfiler::encode(const LeakReport& report) {
  return encode_snapshot(report, recorder_.table(), process_.get_command(), sanitizer_);
}

void HeapProfiler::before_fork() {
  recorder_.before_fork();
  sanitizer_.lock().lock();
  if (detector_) detector_->lock().lock();
  if (sampling_) sampling_->sampler().lock().lock();
}

void HeapProfiler::after_fork(bool in_child) {
  if (sampling_) sampling_->sampler().lock().unlock();
  if (detector_) detector_->lock().unlock();
  sanitizer_.lock().unlock();
  recorder_.after_fork();
  if (!in_child || os::confined) return;
  reporting_child_ = std::nullopt;
  process_.start_in_child();
  if (detector_) detector_->start_in_child();
  if (sampling_) sampling_->sampler().start_in_child();
  const StackId first_stack = recorder_.start_in_child();
  if (__libc_single_threaded == 0) first_stack_after_threaded_fork_ = first_stack;
}

}  // namespace gcm::leaks
