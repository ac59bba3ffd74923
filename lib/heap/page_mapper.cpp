#include "heap/page_mapper.hpp"

#include <algorithm>
#include <cerrno>

namespace gcm {
namespace {

// What a cycle may need for its work lists and stacks, with a sixteenth of the heap on top.
constexpr std::size_t kMinEmergencyReservation = 16 * kMiB;

}  // namespace

PageMapper::~PageMapper() {
  for_each_mapped_run(get_all_pages(), [this](PageRun run) { os::unmap(page_map_.range_of(run)); });
}

PageRun PageMapper::get_all_pages() const {
  return {0, page_map_.page_count() != 0 ? page_map_.page_count() + 1 : 0};
}

PageMapper::Result PageMapper::map(PageRun run, RunVisitor on_unusable) {
  if (is_usable(run)) return Result::kMapped;
  if (mapped_bytes() >= kHugePagesFrom &&
      !os::reserve_emergency_space(kMinEmergencyReservation + (mapped_bytes() / 16))) {
    return Result::kRefused;
  }
  Result result = Result::kMapped;
  mapped_.for_each_run({run.first, run.count + 1}, false, [&](PageRun gap) {
    if (result == Result::kMapped) result = map_around_foreign(gap, on_unusable);
  });
  return result;
}

// Bisects `run` down to huge pages, and stops at the first that is occupied.
PageMapper::Result PageMapper::map_around_foreign(PageRun run, RunVisitor on_unusable) {
  const Result result = map_exactly(run);
  if (result != Result::kOccupied) return result;
  if (run.count <= kPagesPerHugePage) {
    on_unusable({run.first - 1, run.count + 1});
    return result;
  }
  const PageRun lower{run.first, run.count / 2};
  const Result lower_result = map_around_foreign(lower, on_unusable);
  if (lower_result != Result::kMapped) return lower_result;
  return map_around_foreign({lower.end(), run.count - lower.count}, on_unusable);
}

PageMapper::Result PageMapper::map_exactly(PageRun run) {
  if (const auto mapped = os::map_at(page_map_.range_of(run), {.holds_program_data = true});
      !mapped)
    return mapped.error() == EEXIST ? Result::kOccupied : Result::kRefused;
  set_up(run);
  mapped_.insert(run);
  mapped_pages_ += run.count;
  return Result::kMapped;
}

// A page that is not registered counts as dirty, so a failure costs only time.
void PageMapper::set_up(PageRun run) const {
  const Range range = page_map_.range_of(run);
  const Range huge{std::max(range.begin, page_map_.zone().begin + kHugePagesFrom), range.end};
  if (!huge.empty()) os::prefer_huge_pages(huge);
  if (userfaultfd_.is_open()) std::ignore = userfaultfd_.register_range(range);
}

bool PageMapper::unmap(PageRun run) {
  if (!os::unmap(page_map_.range_of(run))) return false;
  mapped_.erase(run);
  mapped_pages_ -= run.count;
  return true;
}

bool PageMapper::reset(PageRun run) const {
  if (!os::reset_mapping(page_map_.range_of(run))) return false;
  set_up(run);
  return true;
}

bool PageMapper::register_mapped_pages() const {
  bool is_registered = true;
  for_each_mapped_run(get_all_pages(), [&](PageRun run) {
    is_registered &= userfaultfd_.register_range(page_map_.range_of(run));
  });
  return is_registered;
}

}  // namespace gcm
