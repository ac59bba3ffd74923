#include "profiler/hiding_detector.hpp"

#include <algorithm>
#include <string_view>

namespace gcm::leaks {
namespace {

// Inspections start this close together and become rarer, so that a short run is inspected often
// and a long one stays usable.
constexpr std::size_t kMinInspectionStep = 4 * kKiB;
constexpr std::size_t kInspectionsPerDoubling = 8;
constexpr std::size_t kMaxStepInSmallHeap = 16 * kMiB;

// These trade memory against the share of blocks whose reads are seen. A block is sampled for each
// interval of bytes, and each stack keeps a few samples however little it allocates.
constexpr std::size_t kMinBytesPerSample = 16 * kKiB;
constexpr std::size_t kSamplesPerHeapSize = 2048;
constexpr unsigned kMinSamplesPerStack = 4;
constexpr std::size_t kSampleCountBuckets = 1 << 16;

// Each monitored block splits a mapping, and the default vm.max_map_count is 65,530.
constexpr std::size_t kMaxMonitoredBlocks = 20'000;
// Monitoring makes a block's untouched pages resident.
constexpr std::size_t kMaxMonitoredSize = 16 * kMiB;

std::uint32_t compute_digest(Range memory) {
  return std::hash<std::string_view>{}({pointer_to<const char>(memory.begin), memory.size()});
}

std::uint64_t make_group_key(StackId stack, auto variant) {
  return std::uint64_t{std::to_underlying(variant)} << 32 | std::to_underlying(stack);
}

}  // namespace

HidingDetector::HidingDetector(const Heap& heap, Collector& collector, const AllocationTable& table)
    : heap_(heap),
      collector_(collector),
      table_(table),
      sample_counts_(map_array<std::atomic<std::uint8_t>>(kSampleCountBuckets)) {
  monitor_.open();
}

void HidingDetector::start_in_child() {
  monitor_.reopen_after_fork();
  collect_accesses();
}

bool HidingDetector::is_due_after(std::size_t bytes) {
  const std::size_t traffic = traffic_bytes_ += bytes;
  std::size_t due_at = next_inspection_at_;
  if (traffic < due_at) return false;
  const std::size_t step = std::clamp(traffic / kInspectionsPerDoubling, kMinInspectionStep,
                                      std::max(kMaxStepInSmallHeap, 2 * heap_.allocated_bytes()));
  return next_inspection_at_.compare_exchange_strong(due_at, traffic + step);
}

std::atomic<std::uint8_t>& HidingDetector::get_sample_count(StackId stack) {
  return sample_counts_[std::to_underlying(stack) % kSampleCountBuckets];
}

bool HidingDetector::prepare_sample(Request& request, StackId stack) {
  if (request.kind == BlockKind::kUncollectable || is_handle_or_movable(request.kind)) return false;
  // A fixed stride could always miss the blocks that a loop hides.
  std::uint64_t random = random_state_ += kGoldenRatio;
  random = (random ^ random >> 32) * kGoldenRatio >> 16;
  const std::size_t interval =
      std::max(kMinBytesPerSample, heap_.allocated_bytes() / kSamplesPerHeapSize);
  if (get_sample_count(stack) >= kMinSamplesPerStack && random % interval >= request.size) {
    return false;
  }
  request.alignment = std::max(request.alignment, kSystemPageSize);
  return true;
}

// A lost update of the count only changes how many blocks are sampled.
void HidingDetector::add_sample(const Block& block, StackId stack) {
  states_[block].is_sample = true;
  if (auto& count = get_sample_count(stack); count < kMinSamplesPerStack) ++count;
}

void HidingDetector::before_release(const Block& block) {
  BlockState& state = states_[block];
  // Inspections must not see the block unreachable between the test and the reset.
  const SuspendDeferralScope deferred;
  if (state.is_sample) {
    if (auto& count = get_sample_count(table_.describe(block).stack); count > 0) --count;
  }
  if (!state.was_unreachable) {
    state = {};
    return;
  }
  const MutexLock locked(lock_);
  record_use(block, Use::kFreed);
  if (state.is_monitored) {
    // realloc may keep the block, so its contents have to survive.
    const Range pages = get_monitored_pages(block);
    const Vector<char> contents(pointer_to<char>(pages.begin), pointer_to<char>(pages.end));
    os::AccessMonitor::stop(pages);
    std::ranges::copy(contents, pointer_to<char>(pages.begin));
  }
  state = {};
}

Range HidingDetector::get_monitored_pages(const Block& block) const {
  const std::size_t size =
      std::clamp<std::size_t>(table_.describe(block).memory.size(), 1, kMaxMonitoredSize);
  return Range::sized(block.range.begin, align_up(size, kSystemPageSize));
}

void HidingDetector::collect_accesses() {
  const MutexLock locked(lock_);
  if (!unread_blocks_.empty() && !monitor_.open()) has_missed_reads_ = true;
  for (const Address address : unread_blocks_) {
    const auto block = heap_.page_map().block_at(address);
    if (!block || !states_[*block].is_monitored) continue;  // The program has freed it.
    if (!monitor_.was_accessed(get_monitored_pages(*block))) continue;
    const bool is_intact = states_[*block].digest == compute_digest(table_.describe(*block).memory);
    record_use(*block, is_intact ? Use::kRead : Use::kWritten);
  }
  unread_blocks_.clear();
}

// An inspection that cannot see every root visits nothing, as a cycle would reclaim nothing.
void HidingDetector::inspect() {
  if (this_thread.is_in_collector || this_thread.suspend_deferral_depth != 0) return;
  collect_accesses();
  bool is_first_visit = true;
  collector_.for_each_unreachable(
      [&](Range range) {
        const MutexLock locked(lock_);
        // Another thread may have inspected meanwhile, and this marking may have read its blocks.
        if (std::exchange(is_first_visit, false)) unread_blocks_.clear();
        inspect_unreachable(*heap_.page_map().block_at(range.begin));
      },
      /*decodes=*/true);
}

void HidingDetector::inspect_unreachable(const Block& block) {
  BlockState& state = states_[block];
  if (!table_.is_tracked(block) || state.is_hidden) return;
  const Range pages = get_monitored_pages(block);
  if (state.is_monitored && monitor_.open() && !monitor_.was_accessed(pages)) {
    unread_blocks_.push_back(block.range.begin);
    return;
  }
  const std::uint32_t digest = compute_digest(table_.describe(block).memory);
  if (state.was_unreachable && digest != state.digest) {
    record_use(block, Use::kWritten);
    return;
  }
  if (!state.was_unreachable && state.is_sample && monitored_count_ < kMaxMonitoredBlocks) {
    ++monitored_count_;
    state.is_monitored = os::AccessMonitor::start(pages);
    has_missed_reads_ |= !state.is_monitored;
  }
  state.digest = digest;
  state.was_unreachable = true;
  if (state.is_monitored && os::AccessMonitor::reset(pages)) {
    unread_blocks_.push_back(block.range.begin);
  }
}

void HidingDetector::record_use(const Block& block, Use use) {
  if (states_[block].is_hidden) return;
  states_[block].is_hidden = true;
  const AllocationRecord record = table_.describe(block);
  hidden_[make_group_key(record.stack, use)] += {.bytes = record.memory.size(), .blocks = 1};
}

bool HidingDetector::is_encoding_scan_due() {
  return ++inspection_count_ % kInspectionsPerDoubling == 0;
}

void HidingDetector::record_encodings(const HeapTrace& trace) {
  HashMap<std::uint64_t, AllocationCount> counts;
  trace.for_each_encoded_target([&](BlockIndex index, PointerEncoding encoding) {
    const AllocationRecord record = table_.describe(trace.heap().locate(index));
    counts[make_group_key(record.stack, encoding)] += {.bytes = record.memory.size(), .blocks = 1};
  });
  const MutexLock locked(lock_);
  for (const auto& [key, count] : counts) encoded_[key] = std::max(encoded_[key], count);
}

std::expected<LeakReport, AbortReason> HidingDetector::create_report() {
  constexpr std::array<std::string_view, 3> kUseLabels{"freed", "written", "read, of a sample"};
  LeakReport report;
  const MutexLock locked(lock_);
  if (hidden_.empty() && has_missed_reads_)
    return make_abort({.code = AbortCode::kReadsUnmonitored});
  for (const auto& [key, count] : hidden_) {
    report.lost.emplace_back(static_cast<StackId>(key), false, count).label = kUseLabels[key >> 32];
  }
  for (const auto& [key, count] : encoded_) {
    report.reachable.emplace_back(static_cast<StackId>(key), count).label =
        get_name(static_cast<PointerEncoding>(key >> 32));
  }
  return report;
}

}  // namespace gcm::leaks
