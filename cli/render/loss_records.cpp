#include "render/loss_records.hpp"

#include <algorithm>
#include <format>
#include <map>

#include "render/text_writer.hpp"
#include "report/allocators.hpp"
#include "report/stack_folding.hpp"
#include "support/strings.hpp"

namespace gcm::cli {
namespace {

// In order of LeakKind.
constexpr auto kLossPhrases = std::to_array<std::string_view>(
    {"definitely lost", "indirectly lost", "possibly lost", "still reachable"});

std::string format_loss(const AllocationCount& count) {
  return std::format("{} bytes in {} blocks", format_number(count.bytes),
                     format_number(count.blocks));
}

std::string format_heading(const LossRecord& record, std::size_t number, std::size_t count) {
  std::string bytes = format_number((record.direct + record.indirect).bytes);
  if (record.indirect.bytes != 0) {
    bytes += std::format(" ({} direct, {} indirect)", format_number(record.direct.bytes),
                         format_number(record.indirect.bytes));
  }
  return std::format("{} bytes in {} blocks are {} in loss record {} of {}", bytes,
                     format_number(record.direct.blocks), kLossPhrases.at(record.kind),
                     format_number(number), format_number(count));
}

class LossCollector {
 public:
  LossCollector(const Report& report, const MemcheckStyle& style) : report_(report), style_(style) {
    result_.process = report.processes.front();
    result_.is_examined = true;
    result_.notes = report.warnings;
  }

  // Stacks that are equal up to num_callers make one record.
  void add(LeakKind kind, const Stack& stack, bool is_suppressed, AllocationCount direct,
           AllocationCount indirect = {}) {
    (is_suppressed ? result_.suppressed : result_.totals.at(kind)) += direct;
    const std::size_t depth =
        std::min(stack.size(), std::max<std::size_t>(style_.num_callers, 2) - 1);
    Group& group =
        groups_[{kind, is_suppressed, Stack(stack.begin(), stack.begin() + std::ptrdiff_t(depth))}];
    group.stack = &stack;
    group.direct += direct;
    group.indirect += indirect;
  }

  LossReport finish() && {
    if (style_.leak_check != LeakCheckLevel::kFull) return std::move(result_);
    std::vector<const Groups::value_type*> order;
    order.reserve(groups_.size());
    for (const auto& entry : groups_) order.push_back(&entry);
    std::ranges::stable_sort(
        order, {}, [](auto* entry) { return entry->second.direct + entry->second.indirect; });
    for (std::size_t index = 0; index < order.size(); ++index) {
      const auto& [kind, is_suppressed, stack] = order[index]->first;
      if (style_.errors_for_leak_kinds[kind]) {
        ++(is_suppressed ? result_.suppressed_error_count : result_.error_count);
      }
      if (is_suppressed || !style_.show_leak_kinds[kind]) continue;
      LossRecord& record = result_.records.emplace_back(create_record(kind, order[index]->second));
      record.heading = format_heading(record, index + 1, order.size());
    }
    return std::move(result_);
  }

 private:
  struct Group {
    const Stack* stack = nullptr;
    AllocationCount direct;
    AllocationCount indirect;
  };
  using Groups = std::map<std::tuple<LeakKind, bool, Stack>, Group>;

  [[nodiscard]] LossRecord create_record(LeakKind kind, const Group& group) const {
    LossRecord record;
    record.kind = kind;
    record.direct = group.direct;
    record.indirect = group.indirect;
    const Stack& stack = *group.stack;
    const auto add_allocator = [&](std::string_view name) {
      record.frames.emplace_back().function =
          name == "operator new" ? "operator new(unsigned long)" : name;
      record.objects.emplace_back("libgcmalloc.so");
    };
    const AllocatorInfo& allocator = find_allocator(
        stack.empty() ? std::string_view{} : report_.frames[stack.front()].allocator);
    if (allocator.is_in_libc) add_allocator("malloc");
    if (!allocator.name.empty()) add_allocator(allocator.name);
    for (const auto index : stack) {
      if (record.frames.size() >= style_.num_callers) break;
      record.frames.push_back(report_.frames[index]);
      record.objects.emplace_back(report_.module_path(report_.frames[index]));
      if (report_.frames[index].function == "main") break;
    }
    if (style_.gen_suppressions && !stack.empty()) {
      record.suppression =
          format_suppression(report_, stack, kind, "<insert_a_suppression_name_here>");
    }
    return record;
  }

  const Report& report_;
  const MemcheckStyle& style_;
  Groups groups_;
  LossReport result_;
};

std::string format_memcheck_frame(const Frame& frame, const std::string& object) {
  std::string text =
      std::format("{:#X}: {}", frame.offset, frame.function.empty() ? "???" : frame.function);
  text[1] = 'x';
  if (frame.line != 0) return std::format("{} ({}:{})", text, file_name_of(frame.file), frame.line);
  return object.empty() ? text : std::format("{} (in {})", text, object);
}

}  // namespace

LossReport create_loss_report(Report report, std::span<Suppression> suppressions,
                              const MemcheckStyle& style) {
  apply_suppressions(report, report.leaks, suppressions);
  std::vector<const Stack*> held_stacks;
  for (const Leak& leak : report.leaks) {
    for (const Allocations& held : leak.holds) held_stacks.push_back(&held.stack);
  }
  std::vector<const Stack*> reachable_stacks;
  reachable_stacks.reserve(report.reachable.size());
  for (const Reachable& group : report.reachable) reachable_stacks.push_back(&group.stack);
  const auto is_held_suppressed =
      match_stacks(report, held_stacks, LeakKinds{}.set(kIndirect), suppressions);
  const auto is_reachable_suppressed = match_stacks(
      report, reachable_stacks, LeakKinds{}.set(kPossible).set(kReachable), suppressions);

  LossCollector collector{report, style};
  std::size_t held_index = 0;
  for (const Leak& leak : report.leaks) {
    const bool is_suppressed = leak.status == LeakStatus::kSuppressed;
    collector.add(kDefinite, leak.stack, is_suppressed, leak.direct, leak.indirect());
    for (const Allocations& held : leak.holds) {
      collector.add(kIndirect, held.stack, is_held_suppressed[held_index++] || is_suppressed,
                    held.count);
    }
  }
  for (std::size_t index = 0; index < report.reachable.size(); ++index) {
    const Reachable& group = report.reachable[index];
    collector.add(kReachable, group.stack, is_reachable_suppressed[index], group.count);
  }
  return std::move(collector).finish();
}

std::vector<std::string> get_memcheck_preamble(const Process& process) {
  return {"gcmalloc-memcheck " GCMALLOC_VERSION
          ", a leak detector with Memcheck's flags and output",
          "It finds leaks only: no invalid accesses and no uses of undefined values",
          "Command: " + process.get_command_line()};
}

std::string render_memcheck_text(const LossReport& report, const MemcheckStyle& style) {
  std::string text;
  const auto add_line = [&](std::string_view line) {
    text += std::format("=={}== {}\n", report.process.pid, printable(line));
  };
  AllocationCount in_use = report.suppressed;
  for (const AllocationCount& total : report.totals) in_use += total;
  const bool has_summary = !style.quiet && report.is_examined;

  if (!style.quiet) {
    std::ranges::for_each(get_memcheck_preamble(report.process), add_line);
    add_line("");
  }
  std::ranges::for_each(report.notes, add_line);
  if (has_summary) {
    add_line("HEAP SUMMARY:");
    add_line("    in use at exit: " + format_loss(in_use));
    add_line("");
  }
  for (const LossRecord& record : report.records) {
    add_line(record.heading);
    for (std::size_t depth = 0; depth < record.frames.size(); ++depth) {
      add_line((depth == 0 ? "   at " : "   by ") +
               format_memcheck_frame(record.frames[depth], record.objects[depth]));
    }
    add_line("");
    text += record.suppression;
  }
  if (!has_summary) return text;

  if (style.leak_check == LeakCheckLevel::kNo) {
    add_line("For a detailed leak analysis, rerun with: --leak-check=full");
  } else if (in_use.blocks == 0) {
    add_line("All heap blocks were freed -- no leaks are possible");
  } else {
    add_line("LEAK SUMMARY:");
    for (std::size_t kind = 0; kind < kLossPhrases.size(); ++kind) {
      add_line(
          std::format("{:>18}: {}", kLossPhrases.at(kind), format_loss(report.totals.at(kind))));
    }
    add_line("        suppressed: " + format_loss(report.suppressed));
    if (style.leak_check == LeakCheckLevel::kSummary) {
      add_line("Rerun with --leak-check=full to see details of leaked memory");
    }
  }
  add_line("");
  add_line(std::format("ERROR SUMMARY: {0} errors from {0} contexts (suppressed: {1} from {1})",
                       report.error_count, report.suppressed_error_count));
  return text;
}

}  // namespace gcm::cli
