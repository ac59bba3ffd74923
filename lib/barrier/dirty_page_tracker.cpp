#include "barrier/dirty_page_tracker.hpp"

namespace gcm {
namespace {

// To the program. Unprotecting has to interrupt the other processors.
constexpr Duration kFaultCost = 1500ns;
constexpr Duration kUnprotectCost = 6us;

}  // namespace

bool DirtyPageTracker::start() {
  if (disabled_reason_ != nullptr) return false;
  if (!userfaultfd_.is_still_open()) {
    registered_page_count_ = 0;
    disabled_reason_ =
        memory_.can_report_writes() ? userfaultfd_.open() : "the page map cannot be scanned";
    if (disabled_reason_ != nullptr) return false;
    if (!heap_.pages().register_mapped_pages()) {
      stop("the heap cannot be registered with userfaultfd");
      return false;
    }
  }
  registered_page_count_ = heap_.page_map().page_count();
  return true;
}

void DirtyPageTracker::stop(const char* reason) {
  userfaultfd_.close();
  heap_.spans().forget_write_protection();
  registered_page_count_ = 0;
  has_protected_pages_ = false;
  disabled_reason_ = reason;
}

void DirtyPageTracker::for_each_dirty(os::RangeVisitor visit) {
  const PageMap& page_map = heap_.page_map();
  const auto count_and_visit = [&](Range pages) {
    if (heap_.spans().write_protected_pages().contains(page_map.page_at(pages.begin))) {
      fault_count_ += std::min(pages.size(), kPageSize) / kSystemPageSize;
    }
    visit(pages);
  };
  if (!memory_.for_each_unprotected(page_map.range(), count_and_visit)) visit(page_map.range());
}

void DirtyPageTracker::write_protect(PageRun run, os::RangeVisitor visit_dirty) {
  const Range range = heap_.page_map().range_of(run);
  const Instant began = os::now();
  // Purged pages within small spans would stay dirty for ever. The untouched part of a large block
  // has to stay untouched, so that marking can skip it.
  const bool has_large_block =
      heap_.spans().large_spans().contains_any(run) || heap_.page_map().entry(run.first).is_large();
  const bool is_protected =
      has_large_block ? memory_.for_each_dirty(range, os::Backing::kAnonymous, true, visit_dirty)
                      : memory_.write_protect_with_holes(range, visit_dirty);
  if (!is_protected) visit_dirty(range);
  heap_.spans().note_write_protected(run);
  has_protected_pages_ = true;
  protection_time_ += os::now() - began;
}

void DirtyPageTracker::unprotect_all() {
  for (PageIndex first = 0; first < registered_page_count_; first += kMaxPagesPerCall) {
    const PageRun run{first,
                      std::min<std::uint32_t>(kMaxPagesPerCall, registered_page_count_ - first)};
    if (heap_.spans().write_protected_pages().contains_any(run)) heap_.spans().unprotect(run);
  }
  has_protected_pages_ = false;
}

Duration DirtyPageTracker::take_faulting_time() {
  return (kFaultCost * std::exchange(fault_count_, 0)) +
         (kUnprotectCost * heap_.spans().take_unprotect_count());
}

}  // namespace gcm
