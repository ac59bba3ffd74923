#include "report/comparison.hpp"

#include <algorithm>
#include <span>

#include "report/site_pairing.hpp"

namespace gcm::cli {
namespace {

StackList list_leaks(const Report& report) {
  StackList list{.report = report, .entries = {}, .is_cycle = {}};
  for (const Leak& leak : report.leaks) list.add(leak.get_member_stacks(), leak.cycle);
  return list;
}

bool has_retained_sizes(const Report& report) {
  return std::ranges::all_of(report.reachable, [](auto& group) { return !!group.retained; });
}

// Every group of blocks in a report, in parallel lists.
struct Inventory {
  Inventory(const Report& report, bool uses_retained)
      : stacks{.report = report, .entries = {}, .is_cycle = {}} {
    const auto add_lost = [this](const Stack& stack, AllocationCount count) {
      add(stack, {.lost = count, .reachable = {}, .retained = {}}, nullptr);
    };
    for (const Leak& leak : report.leaks) {
      add_lost(leak.stack, leak.direct);
      for (const Allocations& held : leak.holds) add_lost(held.stack, held.count);
    }
    for (const Reachable& group : report.reachable) {
      const AllocationCount retained = uses_retained ? group.get_retained() : group.count;
      add(group.stack, {.lost = {}, .reachable = group.count, .retained = retained},
          group.path ? &*group.path : nullptr);
    }
  }

  void add(const Stack& stack, Usage usage, const RetentionPath* path) {
    stacks.add({&stack});
    usages.push_back(usage);
    paths.push_back(path);
  }

  [[nodiscard]] Usage sum_usage(std::span<const std::size_t> indices) const {
    Usage sum;
    for (const auto index : indices) {
      sum.lost += usages[index].lost;
      sum.reachable += usages[index].reachable;
      sum.retained += usages[index].retained;
    }
    return sum;
  }

  [[nodiscard]] const RetentionPath* find_path(std::span<const std::size_t> indices) const {
    const auto found = std::ranges::find_if(indices, [&](auto i) { return paths[i] != nullptr; });
    return found == indices.end() ? nullptr : paths[*found];
  }

  StackList stacks;
  std::vector<Usage> usages;
  std::vector<const RetentionPath*> paths;
};

}  // namespace

// The depth of a recursion depends on the input, and makes no new leak.
void apply_baseline(Report& report, const Report& baseline) {
  for (const SitePair& site :
       pair_sites(list_leaks(baseline), list_leaks(report), Recursion::kFold)) {
    for (const auto index : site.after) {
      LeakStatus& status = report.leaks[index].status;
      if (status == LeakStatus::kSuppressed) continue;
      status = site.before.empty() ? LeakStatus::kReported : LeakStatus::kInBaseline;
    }
  }
}

std::vector<Growth> find_growth(const Report& before, const Report& after) {
  const bool uses_retained = has_retained_sizes(before) && has_retained_sizes(after);
  const Inventory earlier{before, uses_retained};
  const Inventory later{after, uses_retained};
  std::vector<Growth> ranking;
  for (const SitePair& site : pair_sites(earlier.stacks, later.stacks, Recursion::kDistinguish)) {
    const Growth growth{.stack = later.stacks.entries[site.after.front()].front(),
                        .path = later.find_path(site.after),
                        .before = earlier.sum_usage(site.before),
                        .after = later.sum_usage(site.after)};
    if (growth.get_rank() != 0) ranking.push_back(growth);
  }
  std::ranges::stable_sort(ranking, std::greater{}, &Growth::get_rank);
  return ranking;
}

}  // namespace gcm::cli
