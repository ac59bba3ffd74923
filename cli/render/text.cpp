#include "render/text.hpp"

#include <format>
#include <map>
#include <set>

#include "render/text_writer.hpp"
#include "report/comparison.hpp"
#include "support/strings.hpp"

namespace gcm::cli {
namespace {

// Of each leak: more is seldom needed to find the owner that was not freed.
constexpr std::size_t kMaxIndirectNotes = 3;

std::string format_amount(const AllocationCount& count, ReportKind kind) {
  return (kind == ReportKind::kReclaimed ? "about " : "") + format_count(count);
}

std::string_view describe_leak_kind(ReportKind kind) {
  if (kind == ReportKind::kReclaimed) return "lost, and left to the collector";
  if (kind == ReportKind::kSites) return "unreachable, by allocation site";
  return kind == ReportKind::kHidden ? "freed, read or written while no pointer led there"
                                     : "directly lost";
}

std::string describe_reachable_kind(ReportKind kind) {
  return kind == ReportKind::kSites ? "live" : "still reachable";
}

std::string format_label(const std::string& label) {
  return label.empty() ? "" : " (" + label + ")";
}

// Sums the groups whose stacks differ only inside the C and C++ libraries. Largest first.
std::vector<Allocations> merge_by_program_frames(const Report& report,
                                                 std::span<const Allocations> groups) {
  std::vector<Allocations> merged;
  std::map<Stack, std::size_t> indices;
  for (const Allocations& group : groups) {
    Stack key = group.stack;
    std::erase_if(key, [&](auto index) { return is_runtime_code(report, report.frames[index]); });
    const auto [entry, is_new] = indices.try_emplace(std::move(key), merged.size());
    if (is_new) merged.emplace_back(group.stack);
    merged[entry->second].count += group.count;
    merged[entry->second].in_cycle |= group.in_cycle;
  }
  std::ranges::stable_sort(merged, std::greater{}, &Allocations::count);
  return merged;
}

void write_leak(TextWriter& out, const Report& report, const Leak& leak) {
  const ReportKind kind = report.kind;
  std::string message =
      std::format("{} {}", format_amount(leak.direct, kind), describe_leak_kind(kind));
  if (leak.cycle) message += leak.direct.blocks == 1 ? " in a cycle" : " in cycles";
  if (!leak.holds.empty()) message += ", holding " + format_count(leak.indirect());
  message += format_label(leak.label);
  const bool is_collected = kind == ReportKind::kReclaimed || kind == ReportKind::kSites;
  out.write_diagnostic(is_collected ? Severity::kWarning : Severity::kError, message, leak.stack);
  const auto write_held = [&](const Allocations& held) {
    out.write_diagnostic(Severity::kNote,
                         std::format("{} indirectly lost{}", format_count(held.count),
                                     held.in_cycle ? ", in the cycle" : ""),
                         held.stack, leak.stack);
  };
  out.write_first(out.shows_all() ? leak.holds : merge_by_program_frames(report, leak.holds),
                  "indirect leak", write_held, kMaxIndirectNotes);
  if (leak.encoded_count != 0) {
    out.write_diagnostic(
        Severity::kNote,
        std::format("an encoded pointer, such as a shifted or printed address, may lead to {} of "
                    "these blocks",
                    format_number(leak.encoded_count)));
  }
  out.write_blank_line();
}

void write_reachable(TextWriter& out, const Reachable& group, ReportKind kind) {
  std::string message = format_amount(group.count, kind) + ' ' + describe_reachable_kind(kind) +
                        format_label(group.label);
  if (group.get_retained() != group.count) {
    message += ", retaining " + format_rounded_count(group.get_retained());
  }
  out.write_diagnostic(Severity::kNote, message, group.stack);
  if (group.path) out.write_retention_path(*group.path);
  out.write_blank_line();
}

// `keep` goes by the module that calls the allocator.
std::string suggest_keep_option(const Report& report) {
  std::set<std::string_view> modules;
  for (const Leak& leak : report.leaks) {
    if (leak.status != LeakStatus::kReported || leak.stack.empty()) continue;
    modules.insert(unversioned_name_of(report.module_path(report.frames[leak.stack.front()])));
  }
  modules.erase("");
  if (modules.empty()) return "collecting would break this program";
  std::string list;
  for (const std::string_view name : modules) list += std::format(",{}", name);
  return std::format("the program hides pointers; collect it only with keep={}", list.substr(1));
}

// What follows the total of reachable blocks where they are not listed.
std::string describe_largest_holder(const Report& report) {
  const Reachable& largest = report.reachable.front();
  if (!largest.path || largest.get_retained().bytes < kNotableBytes) return "";
  return std::format(", of which {} holds {}", describe_root(*largest.path),
                     format_rounded_count(largest.get_retained()));
}

void write_warnings(TextWriter& out, const Report& report) {
  for (const std::string& warning : report.warnings) {
    out.write_diagnostic(Severity::kWarning, warning);
  }
  out.write_first(report.unused_suppressions, "unused suppression", [&](const std::string& entry) {
    out.write_diagnostic(Severity::kNote, "unused suppression " + entry);
  });
  for (const UnexaminedProcess& unexamined : report.unexamined) {
    out.write_diagnostic(Severity::kError, describe_unexamined(unexamined));
  }
}

void write_summary(TextWriter& out, const Report& report, bool shows_reachable) {
  const Totals totals = report.totals();
  const auto summarize = [&](std::string_view text) {
    out.write_diagnostic(Severity::kSummary, text);
  };
  const auto mention = [&](const AllocationCount& count, std::string_view state) {
    if (count.blocks != 0)
      summarize(std::format("{} {}", format_amount(count, report.kind), state));
  };
  std::string reachable = describe_reachable_kind(report.kind);
  if (!shows_reachable && !report.reachable.empty()) reachable += describe_largest_holder(report);
  const bool is_clean = !report.has_leaks() && report.unexamined.empty();
  const bool is_one_line = is_clean && !shows_reachable && totals.reachable.blocks != 0;

  if (!is_one_line) mention(totals.reachable, reachable);
  mention(totals.suppressed, "suppressed");
  mention(totals.in_baseline, "lost where the baseline also leaks");
  mention(totals.indirect, "indirectly lost");
  mention(totals.direct, describe_leak_kind(report.kind));
  if (!report.unexamined.empty()) {
    summarize("the check is incomplete: " + format_quantity(report.unexamined.size(), "process") +
              " not examined");
  }
  if (report.kind == ReportKind::kReclaimed &&
      totals.reachable.bytes > std::max(totals.direct.bytes, kNotableBytes)) {
    summarize(
        "most of the growth is still reachable, so collection cannot help; gcmalloc leaks "
        "--show-reachable shows what holds it");
  } else if (report.kind == ReportKind::kHidden) {
    if (report.has_leaks()) summarize(suggest_keep_option(report));
    if (is_clean) summarize("no hidden pointers in this run");
  } else if (is_clean) {
    const bool has_known_leaks = (totals.suppressed + totals.in_baseline).blocks > 0;
    std::string verdict = has_known_leaks ? "no other leaks" : "no leaks";
    if (is_one_line) verdict += std::format("; {} {}", format_count(totals.reachable), reachable);
    summarize(verdict);
  }
}

std::string describe_change(const Growth& growth) {
  const std::uint64_t own = growth.get_own_growth();
  if (growth.get_retained_growth() > own) {
    return std::format("retains {} more (still reachable), from {} to {}",
                       format_quantity(growth.get_retained_growth(), "byte"),
                       format_rounded_count(growth.before.retained),
                       format_rounded_count(growth.after.retained));
  }
  const bool is_mostly_lost = 2 * growth.after.lost.bytes > (2 * growth.before.lost.bytes) + own;
  return std::format("grew by {} ({}), from {} to {}", format_quantity(own, "byte"),
                     is_mostly_lost ? "lost" : "still reachable",
                     format_count(growth.before.total()), format_count(growth.after.total()));
}

}  // namespace

std::string describe_unexamined(const UnexaminedProcess& unexamined) {
  constexpr std::size_t kMaxCommandLength = 120;
  return std::format("process {} ({}) was not examined: {}", unexamined.process.pid,
                     unexamined.process.get_command_line().substr(0, kMaxCommandLength),
                     unexamined.reason);
}

std::string render_text(const Report& report, const TextStyle& style) {
  TextWriter out{report, style};
  std::vector<const Leak*> leaks;
  for (const Leak& leak : report.leaks) {
    if (leak.status == LeakStatus::kReported) leaks.push_back(&leak);
  }
  out.write_first(leaks, "smaller leak", [&](const Leak* leak) { write_leak(out, report, *leak); });
  if (style.shows_reachable) {
    if (report.kind == ReportKind::kHidden && !report.reachable.empty()) {
      out.write_diagnostic(Severity::kNote,
                           "reached only through encoded pointers, which gcmalloc decodes:");
    }
    out.write_first(report.reachable, "smaller reachable group",
                    [&](const Reachable& group) { write_reachable(out, group, report.kind); });
  }
  write_warnings(out, report);
  write_summary(out, report, style.shows_reachable);
  return std::move(out).finish();
}

std::string render_growth(const Report& before, const Report& after, const TextStyle& style) {
  TextWriter out{after, style};
  const std::vector<Growth> ranking = find_growth(before, after);
  out.write_first(ranking, "smaller increase", [&](const Growth& growth) {
    out.write_diagnostic(Severity::kWarning, describe_change(growth), *growth.stack);
    if (growth.path != nullptr) out.write_retention_path(*growth.path);
    out.write_blank_line();
  });
  std::uint64_t bytes = 0;
  std::size_t stack_count = 0;
  for (const Growth& growth : ranking) {
    bytes += growth.get_own_growth();
    if (growth.get_own_growth() != 0) ++stack_count;
  }
  out.write_diagnostic(Severity::kSummary,
                       stack_count == 0
                           ? "nothing grew"
                           : std::format("{} grew by {}", format_quantity(stack_count, "stack"),
                                         format_quantity(bytes, "byte")));
  return std::move(out).finish();
}

}  // namespace gcm::cli
