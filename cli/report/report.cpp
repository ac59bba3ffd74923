#include "report/report.hpp"

#include <algorithm>

namespace gcm::cli {

std::string Process::get_command_line() const {
  std::string line;
  for (const std::string& argument : command) line.append(line.empty() ? "" : " ").append(argument);
  return line;
}

AllocationCount Leak::indirect() const {
  AllocationCount sum;
  for (const Allocations& held : holds) sum += held.count;
  return sum;
}

std::vector<const Stack*> Leak::get_member_stacks() const {
  std::vector stacks{&stack};
  if (!cycle) return stacks;
  for (const Allocations& held : holds) {
    if (held.in_cycle) stacks.push_back(&held.stack);
  }
  return stacks;
}

Totals Report::totals() const {
  Totals totals;
  for (const Leak& leak : leaks) {
    switch (leak.status) {
      case LeakStatus::kReported:
        totals.direct += leak.direct;
        totals.indirect += leak.indirect();
        break;
      case LeakStatus::kSuppressed:
        totals.suppressed += leak.total();
        break;
      case LeakStatus::kInBaseline:
        totals.in_baseline += leak.total();
        break;
    }
  }
  for (const Reachable& group : reachable) totals.reachable += group.count;
  return totals;
}

std::string_view Report::module_path(const Frame& frame) const {
  return frame.module ? modules[*frame.module].path : std::string_view{};
}

void Report::sort_largest_first() {
  for (Leak& leak : leaks) {
    if (leak.holds.size() > 1)
      std::ranges::stable_sort(leak.holds, std::greater{}, &Allocations::count);
  }
  // Leak::total is linear in `holds`, so it is computed once for each leak.
  std::vector<std::pair<AllocationCount, std::size_t>> order;
  order.reserve(leaks.size());
  for (const Leak& leak : leaks) order.emplace_back(leak.total(), leaks.size() - order.size());
  std::sort(order.rbegin(), order.rend());
  std::vector<Leak> sorted;
  sorted.reserve(leaks.size());
  for (const auto& entry : order) sorted.push_back(std::move(leaks[leaks.size() - entry.second]));
  leaks = std::move(sorted);
  std::ranges::stable_sort(reachable, std::greater{}, &Reachable::get_retained);
}

}  // namespace gcm::cli
