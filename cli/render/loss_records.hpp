// A report in valgrind's terms.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "report/suppressions.hpp"

namespace gcm::cli {

enum class LeakCheckLevel : std::uint8_t { kNo, kSummary, kFull };

// Valgrind's flags of the same names, with its defaults.
struct MemcheckStyle {
  LeakCheckLevel leak_check = LeakCheckLevel::kSummary;
  LeakKinds show_leak_kinds = LeakKinds{}.set(kDefinite).set(kPossible);
  LeakKinds errors_for_leak_kinds = show_leak_kinds;
  std::size_t num_callers = 12;
  bool quiet = false;
  bool gen_suppressions = false;
  bool show_error_list = false;  // Ours lists the unused suppressions.
};

struct LossRecord {
  LeakKind kind = kDefinite;
  std::vector<Frame> frames;         // From the allocation function, at most num_callers.
  std::vector<std::string> objects;  // The module's path, for each frame.
  AllocationCount direct;
  AllocationCount indirect;
  std::string suppression;  // With gen_suppressions.
  std::string heading;      // "8 bytes in 1 blocks are definitely lost in loss record 1 of 2"
};

// The findings for one process.
struct LossReport {
  Process process;
  bool is_examined = false;
  std::vector<std::string> notes;
  std::vector<LossRecord> records;        // Those to show, smallest first.
  std::array<AllocationCount, 4> totals;  // By LeakKind.
  AllocationCount suppressed;
  std::size_t error_count = 0;
  std::size_t suppressed_error_count = 0;
};

// `report` is of one process.
LossReport create_loss_report(Report report, std::span<Suppression> suppressions,
                              const MemcheckStyle& style);

// In valgrind's text format, with "==PID== " before each line.
std::string render_memcheck_text(const LossReport& report, const MemcheckStyle& style);

// One document of valgrind's XML protocol 4, which names the first process.
std::string render_memcheck_xml(std::span<const LossReport* const> reports);

// The first lines of both formats.
std::vector<std::string> get_memcheck_preamble(const Process& process);

}  // namespace gcm::cli
