#pragma once

#include <atomic>
#include <cstdint>

#include "base/function_ref.hpp"
#include "heap/page_map.hpp"
#include "heap/page_set.hpp"
#include "platform/linux/userfaultfd.hpp"

namespace gcm {

// Maps and unmaps the heap's pages. The heap's range is not reserved, so an unmapped page may turn
// out to hold a mapping of the program's. Calls need the PageHeap's lock.
//
// A scan reads a little past a block, so a page is usable only if the next one is mapped too.
class PageMapper {
 public:
  enum class Result : std::uint8_t { kMapped, kOccupied, kRefused };
  using RunVisitor = FunctionRef<void(PageRun)>;

  PageMapper(PageMap& page_map, const os::Userfaultfd& userfaultfd)
      : page_map_(page_map), userfaultfd_(userfaultfd) {}
  ~PageMapper();
  PageMapper(const PageMapper&) = delete;
  PageMapper& operator=(const PageMapper&) = delete;

  [[nodiscard]] bool is_usable(PageRun run) const {
    return mapped_.find({run.first, run.count + 1}, false) > run.end();
  }

  // Makes `run` usable. With kOccupied, `on_unusable` has received pages that never will be, at
  // least one of them in `run`.
  Result map(PageRun run, RunVisitor on_unusable);

  // No marker may be running. False if `run` is still mapped.
  bool unmap(PageRun run);
  // Replaces mapped pages with zero pages that have no protection or advice. Needs no lock.
  [[nodiscard]] bool reset(PageRun run) const;

  // Visits the longest runs of mapped pages within `run`.
  void for_each_mapped_run(PageRun run, RunVisitor visit) const {
    mapped_.for_each_run(run, true, visit);
  }
  // For a newly opened Userfaultfd. Pages that are mapped later are registered then.
  [[nodiscard]] bool register_mapped_pages() const;

  // Needs no lock.
  [[nodiscard]] std::size_t mapped_bytes() const { return mapped_pages_ * kPageSize; }

 private:
  Result map_exactly(PageRun run);
  Result map_around_foreign(PageRun run, RunVisitor on_unusable);
  void set_up(PageRun run) const;
  [[nodiscard]] PageRun get_all_pages() const;

  PageMap& page_map_;
  const os::Userfaultfd& userfaultfd_;
  PageSet mapped_{page_map_};  // May include the page at page_count().
  std::atomic<std::size_t> mapped_pages_ = 0;
};

}  // namespace gcm
