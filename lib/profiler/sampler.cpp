#include "profiler/sampler.hpp"

#include <algorithm>

namespace gcm::leaks {
namespace {

// These trade the cost of sampling against its accuracy. The interval grows with the heap.
constexpr unsigned kBurstLength = 128;
constexpr std::ptrdiff_t kMinSampleInterval = 256 * kKiB;
constexpr std::ptrdiff_t kMaxSampleInterval = 16 * kMiB;
constexpr std::ptrdiff_t kSamplesPerDoubling = 32;

constinit thread_local unsigned remaining_burst_length = 0;

// Not an encoded pointer, and different for each block.
std::uint64_t make_header(Address start) { return start * kGoldenRatio; }

std::size_t get_cycle_count(const Statistics& statistics) {
  return statistics.full_cycles + statistics.minor_cycles;
}

}  // namespace

bool Sampler::is_thread_in_burst() { return remaining_burst_length != 0; }

bool Sampler::should_sample() {
  if (remaining_burst_length != 0) {
    if (--remaining_burst_length == 0) end_burst();
    return is_thread_in_burst();
  }
  const std::ptrdiff_t growth = heap_.net_growth();
  std::ptrdiff_t due_at = next_burst_at_;
  const auto step =
      std::clamp(growth / kSamplesPerDoubling, kMinSampleInterval, kMaxSampleInterval);
  if (growth < due_at || !next_burst_at_.compare_exchange_strong(due_at, growth + step)) {
    return false;
  }
  remaining_burst_length = kBurstLength;
  return true;
}

void Sampler::end_burst() {
  {
    const MutexLock locked(lock_);
    distribute_growth();
    if (samples_.size() < (2 * samples_after_retiring_) + kBurstLength) return;
  }
  collector_.try_run_locked([this](Address) {
    const MutexLock locked(lock_);
    retire_reclaimed();
  });
}

void* Sampler::add(void* block, StackId stack) {
  const Address start = address_of(block);
  const std::size_t size = heap_.page_map().block_at(start)->range.size() - kHeaderSize;
  *static_cast<std::uint64_t*>(block) = make_header(start);
  const std::size_t cycles = get_cycle_count(collector_.statistics());
  const MutexLock locked(lock_);
  const auto [entry, is_new] = samples_.try_emplace(start);
  if (!is_new) reclaimed_[entry->second.stack] += entry->second.weight;
  entry->second = {.stack = stack,
                   .size = std::max(size, kGranule),
                   .initial_cycle_count = cycles,
                   .weight = {}};
  unweighted_.push_back(start);
  return static_cast<char*>(block) + kHeaderSize;
}

bool Sampler::is_sample(const gcm::Block& block, const void* pointer) const {
  const Address start = block.range.begin;
  return address_of(pointer) == start + kHeaderSize &&
         *pointer_to<std::uint64_t>(start) == make_header(start);
}

void Sampler::remove(const gcm::Block& block) {
  const MutexLock locked(lock_);
  samples_.erase(block.range.begin);
  *pointer_to<std::uint64_t>(block.range.begin) = 0;
}

void Sampler::start_in_child() {
  for (auto& [start, sample] : samples_) sample.initial_cycle_count = 0;
}

void Sampler::distribute_growth() {
  std::ranges::sort(unweighted_);
  unweighted_.erase(std::ranges::unique(unweighted_).begin(), unweighted_.end());
  std::erase_if(unweighted_, [this](Address start) { return !samples_.contains(start); });
  if (unweighted_.empty()) return;
  double sampled = 0;
  for (const Address start : unweighted_) sampled += static_cast<double>(samples_[start].size);
  const std::ptrdiff_t growth = std::max(heap_.net_growth(), distributed_growth_);
  const double factor =
      static_cast<double>(growth - std::exchange(distributed_growth_, growth)) / sampled;
  for (const Address start : unweighted_) {
    Sample& sample = samples_[start];
    sample.weight = {.bytes = factor * static_cast<double>(sample.size), .blocks = factor};
  }
  unweighted_.clear();
}

bool Sampler::was_reclaimed(Address start) const {
  const auto block = heap_.page_map().block_at(start);
  const auto covers_header = [start](Range range) { return range.contains(start); };
  return !block || block->range.begin != start || heap_.is_free(*block) ||
         std::ranges::any_of(collector_.roots().protected_ranges.all(), covers_header) ||
         os::racy_word_at(start) != make_header(start);
}

void Sampler::retire_reclaimed() {
  distribute_growth();
  std::erase_if(samples_, [this](const auto& entry) {
    const auto& [start, sample] = entry;
    if (!was_reclaimed(start)) return false;
    reclaimed_[sample.stack] += sample.weight;
    return true;
  });
  samples_after_retiring_ = samples_.size();
}

LeakReport Sampler::create_report() {
  heap_.sweeper().finish();
  const Statistics statistics = collector_.statistics();
  const MutexLock locked(lock_);
  retire_reclaimed();
  HashMap<StackId, Estimate> lost = reclaimed_;
  HashMap<StackId, Estimate> reachable;
  for (const auto& [start, sample] : samples_) {
    if (sample.initial_cycle_count >= get_cycle_count(statistics)) continue;
    const gcm::Block block = *heap_.page_map().block_at(start);
    // A span that a thread allocates from goes unswept. An aborted cycle leaves marks incomplete.
    const bool unswept = statistics.aborted_cycles == 0 && !heap_.marks().is_marked(block);
    (unswept || is_quarantined(heap_.page_map().get_site_tag(block)) ? lost
                                                                     : reachable)[sample.stack] +=
        sample.weight;
  }

  // Samples that were freed after their burst took a share of the growth with them.
  double estimated = 0;
  for (const auto& [stack, estimate] : lost) estimated += estimate.bytes;
  const auto known = static_cast<double>(heap_.reclaimed_bytes() + statistics.quarantined_bytes);
  if (estimated > 0 && known > estimated) {
    for (auto& [stack, estimate] : lost) estimate *= known / estimated;
  }

  LeakReport report;
  const auto for_each_count = [](const HashMap<StackId, Estimate>& estimates, const auto& visit) {
    for (const auto& [stack, estimate] : estimates) {
      const AllocationCount count{
          static_cast<std::uint64_t>(estimate.bytes),
          std::max<std::uint64_t>(static_cast<std::uint64_t>(estimate.blocks), 1)};
      if (count.bytes != 0) visit(stack, count);
    }
  };
  for_each_count(lost, [&](StackId stack, AllocationCount count) {
    report.lost.emplace_back(stack, false, count);
  });
  for_each_count(reachable, [&](StackId stack, AllocationCount count) {
    report.reachable.emplace_back(stack, count);
  });
  return report;
}

}  // namespace gcm::leaks
