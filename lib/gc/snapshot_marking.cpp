#include "gc/snapshot_marking.hpp"

#include <sys/mman.h>
#include <sys/resource.h>

#include <csignal>

#include "gc/stop_the_world_marking.hpp"
#include "platform/linux/log.hpp"
#include "platform/linux/resources.hpp"
#include "platform/linux/seccomp.hpp"
#include "platform/linux/snapshot_process.hpp"
#include "platform/linux/system_calls.hpp"

namespace gcm {
namespace {

// To the program, for the first write to a page that it shares with the child.
constexpr Duration kCopyOnWriteCost = 5us;

rusage get_own_usage() {
  rusage usage{};
  os::sys::getrusage(RUSAGE_SELF, usage);
  return usage;
}

}  // namespace

// For each stage, each span of the sweep has its first page, its word count and its mark words.
struct SnapshotMarking::Results {
  static constexpr std::size_t kMaxWordsPerSpan = 2 + (kMaxBlocksPerSpan / 64);

  [[nodiscard]] std::uint64_t* get_words(Stage stage) {
    return pointer_to<std::uint64_t>(address_of(this + 1)) +
           (stage == Stage::kRetained ? word_counts[0] : 0);
  }

  bool is_complete;
  bool cancels_sweep;
  std::size_t marked_bytes;
  std::size_t retained_bytes;
  std::array<std::pair<Site::Key, std::size_t>, 256> held_bytes;  // The largest.
  Duration marking;
  AmbiguousTracer::Retentions retentions;
  std::array<std::size_t, 2> word_counts;
};

SnapshotMarking::~SnapshotMarking() {
  if (!mapping_.empty()) os::sys::munmap(mapping_);
}

// Weak references and handles are read while the child marks.
bool SnapshotMarking::is_possible(MarkingEngine& engine) {
  os::probe_seccomp_filter();
  return !engine.references().in_use() && !engine.heap().spans().has_had_movable_spans() &&
         engine.marker.settings().follows_stale_words && os::allows(os::Feature::kFork);
}

std::expected<MarkingStrategy::Outcome, AbortReason> SnapshotMarking::mark_reachable() {
  Heap& heap = engine_.heap();
  // The program may rewrite every page while the child runs.
  const bool has_headroom = os::get_memory_headroom().value_or(SIZE_MAX) >
                            static_cast<std::size_t>(get_own_usage().ru_maxrss) * kKiB;
  const Status scanned = engine_.begin_pause(own_stack_, true).and_then([this] {
    return engine_.scan_roots(own_stack_);
  });
  if (!scanned) return std::unexpected(scanned.error());
  const auto finish_in_pause = [this] {
    return engine_.root_marker.scan_private_mappings()
        .and_then([this] { return engine_.terminate(kNever, true); })
        .transform([](bool /*is_finished*/) { return Outcome::kMarked; });
  };
  if (!has_headroom || !is_possible(engine_)) return finish_in_pause();

  // Mapped after the roots were listed and unmapped before they next are, so it is never scanned.
  const std::size_t size =
      sizeof(Results) +
      (2 * sizeof(std::uint64_t) * Results::kMaxWordsPerSpan * heap.page_map().page_count());
  const long mapped = os::sys::mmap(Range::sized(0, size), PROT_READ | PROT_WRITE,
                                    MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE);
  if (mapped < 0) return finish_in_pause();
  mapping_ = Range::sized(mapped, size);

  if (verifier_ != nullptr) verifier_->collect_roots();
  quarantine_.begin_cycle();
  heap.sweeper().begin(Sweeper::Scope::kAllSpans);
  // Workers are not suspended.
  heap.lock_all();
  metadata::lock().lock();
  const auto child = os::SnapshotProcess::start([this] { run_child(); });
  metadata::lock().unlock();
  heap.unlock_all();
  os::sys::madvise(mapping_, MADV_DONTFORK);
  if (!child) {
    heap.sweeper().cancel();
    os::sys::munmap(std::exchange(mapping_, {}));
    return finish_in_pause();
  }
  const long faults_before = get_own_usage().ru_minflt;
  engine_.pause.end();
  engine_.marker.reset(false);
  engine_.progress.was_concurrent = true;
  engine_.notify(SyncPoint::kSnapshotTaken);

  const Timeline::Phase phase(engine_.timeline, "mark snapshot");
  const Status is_frozen = engine_.roots().check_fork_advice_is_known();
  if (child->wait() == SIGABRT && verifier_ != nullptr) os::fatal("verifier: the snapshot failed");
  if (!is_frozen) return std::unexpected(is_frozen.error());
  if (!results().is_complete) return make_abort({.code = AbortCode::kSnapshotFailed});
  engine_.progress.snapshot_faulting =
      kCopyOnWriteCost * (get_own_usage().ru_minflt - faults_before);
  engine_.progress.snapshot_marked_bytes = results().marked_bytes;
  engine_.progress.snapshot_marking = results().marking;
  engine_.ambiguous_tracer.retentions() = results().retentions;
  import_marks(Stage::kReachable);
  return Outcome::kMarked;
}

// The child also runs the quarantine, since only its copy of the hidden blocks is consistent.
void SnapshotMarking::run_child() {
  if (!engine_.enter_snapshot() || !engine_.terminate(kNever, false)) return;
  if (verifier_ != nullptr && !engine_.ambiguous_tracer.has_truncated()) verifier_->verify_marks();
  results().marked_bytes = engine_.marker.marked_bytes();
  export_marks(Stage::kReachable);
  if (quarantine_.is_enabled()) {
    results().cancels_sweep = quarantine_.classify(true).cancels_sweep;
    if (!results().cancels_sweep && !StopTheWorldMarking(engine_, 0).mark_quarantined(quarantine_))
      return;
    export_marks(Stage::kRetained);
    results().retained_bytes = engine_.marker.marked_bytes() - results().marked_bytes;
    quarantine_.for_each_site([this](const Site& site) {
      auto& least = *std::ranges::min_element(results().held_bytes, {},
                                              [](const auto& entry) { return entry.second; });
      if (site.last_growth == quarantine_.cycle_count() && site.held_bytes > least.second)
        least = {site.key, site.held_bytes};
    });
  }
  results().marking = engine_.marker.time_spent();
  results().retentions = engine_.ambiguous_tracer.retentions();
  results().is_complete = true;
}

// Frees since the snapshot can make the parent retain a block that the child did not trace.
std::expected<bool, AbortReason> SnapshotMarking::mark_quarantined(Quarantine& quarantine) {
  if (mapping_.empty())
    return StopTheWorldMarking(engine_, own_stack_).mark_quarantined(quarantine);
  const Vector<Quarantine::Batch> batches = quarantine.retain();
  import_marks(Stage::kRetained);
  for (const auto& [key, bytes] : results().held_bytes) quarantine.add_held_bytes(key, bytes);
  engine_.progress.snapshot_marked_bytes += results().retained_bytes;
  const auto is_marked = [this](const Quarantine::BlockSet& blocks) {
    const PageIndex first = blocks.span.span;
    return (blocks.bits & ~engine_.heap().marks().get_bitmap(first)[blocks.word].get()) == 0 ||
           !engine_.heap().sweeper().unswept_spans().contains(first);
  };
  return !results().cancels_sweep &&
         std::ranges::all_of(batches, [&](const Quarantine::Batch& batch) {
           return std::ranges::all_of(batch.blocks, is_marked);
         });
}

void SnapshotMarking::export_marks(Stage stage) {
  Heap& heap = engine_.heap();
  std::uint64_t* const first = results().get_words(stage);
  std::uint64_t* next = first;
  heap.sweeper().for_each_unswept_span([&](PageEntry span) {
    *next++ = span.span;
    const std::size_t word_count = *next++ = MarkBitmap::get_word_count(span);
    for (std::size_t word = 0; word < word_count; ++word) {
      *next++ = heap.marks().get_bitmap(span.span)[word].get();
    }
  });
  results().word_counts[std::to_underlying(stage)] = next - first;
}

// A span that has been released since the snapshot is no longer part of the sweep.
void SnapshotMarking::import_marks(Stage stage) {
  Heap& heap = engine_.heap();
  std::span words(results().get_words(stage), results().word_counts[std::to_underlying(stage)]);
  while (!words.empty()) {
    const std::span marks = words.subspan(2, words[1]);
    heap.sweeper().with_unswept_span(words[0], [&](PageEntry span) {
      for (std::size_t word = 0; word < marks.size(); ++word) {
        heap.marks().get_bitmap(span.span)[word].set_bits(marks[word]);
      }
    });
    words = words.subspan(2 + marks.size());
  }
}

}  // namespace gcm
