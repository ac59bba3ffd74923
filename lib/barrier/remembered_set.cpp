#include "barrier/remembered_set.hpp"

namespace gcm {
namespace {

// The ratio of live memory to the free memory that may lie unused so that minor cycles rescan less.
constexpr std::size_t kLivePerTenuredFree = 8;

}  // namespace

void RememberedSet::update() {
  dirty_pages_.clear();
  tracker_.for_each_dirty([this](Range pages) { dirty_pages_.push_back(pages); });
}

// Each call interrupts the other processors, so a run takes in the gaps that are protected already.
// Runs end at multiples of kMaxPagesPerCall, so that no huge page is split.
void RememberedSet::write_protect_if(FunctionRef<bool(PageEntry)> is_chosen,
                                     os::RangeVisitor visit_dirty) {
  constexpr std::size_t kMaxPages = DirtyPageTracker::kMaxPagesPerCall;
  const PageMap& page_map = heap_.page_map();
  PageRun run;
  for (const Range pages : dirty_pages_) {
    for (PageIndex page = page_map.page_at(pages.begin); page <= page_map.page_at(pages.end - 1);
         ++page) {
      const PageEntry entry = page_map.entry(page);
      if (page < run.end() || !entry.in_use() || !holds_pointers(entry.kind) ||
          !tracker_.is_registered(page) || !is_chosen(entry)) {
        continue;
      }
      const PageRun gap{run.end(), page - run.end()};
      if (run.count == 0 || page / kMaxPages != run.first / kMaxPages ||
          heap_.spans().write_protected_pages().find(gap, false) != page) {
        if (run.count != 0) tracker_.write_protect(run, visit_dirty);
        run.first = page;
      }
      run.count = page + 1 - run.first;
    }
  }
  if (run.count != 0) tracker_.write_protect(run, visit_dirty);
}

void RememberedSet::write_protect_all(os::RangeVisitor visit_dirty) {
  update();
  write_protect_if([](PageEntry /*span*/) { return true; }, visit_dirty);
}

// A span that is allocated from has its survivors rescanned in every cycle. A few are cheaper to
// rescan than to leave free blocks unused for; more are not, as long as the budget lasts.
bool RememberedSet::is_old(PageEntry span) {
  Sweeper& sweeper = heap_.sweeper();
  if (sweeper.tenured_spans().contains(span.span)) return true;
  const std::size_t marked = heap_.marks().count_marked(span);
  if (span.is_large() || !sweeper.young_spans().contains(span.span)) return marked != 0;
  const SizeClassInfo& info = kSizeClasses[span.size_class];
  if (marked * 8 < info.blocks) return false;
  if (marked * 8 > std::size_t{info.blocks} * 7) return true;
  const std::size_t free_bytes = (info.blocks - marked) * info.size;
  if (free_bytes > tenuring_budget_) return false;
  tenuring_budget_ -= free_bytes;
  sweeper.tenured_spans().insert(span.span);
  return true;
}

void RememberedSet::write_protect_old_spans(bool is_full_cycle, std::size_t marked_bytes) {
  // The spans of a full cycle have been young for long, and show nothing about what is to come.
  if (is_full_cycle) tenuring_budget_ = 0;
  write_protect_if([this](PageEntry span) { return is_old(span); }, [](Range /*pages*/) {});
  if (is_full_cycle) tenuring_budget_ = marked_bytes / kLivePerTenuredFree;
}

}  // namespace gcm
