#pragma once

#include <algorithm>
#include <cstdint>

#include "heap/page_map.hpp"

namespace gcm {

// A set of heap pages, one bit each. Single operations are atomic; its owner orders them.
class PageSet {
 public:
  explicit PageSet(PageMap& page_map) : page_map_(page_map), words_(page_map.add_page_set()) {}
  PageSet(const PageSet&) = delete;
  PageSet& operator=(const PageSet&) = delete;

  [[nodiscard]] std::uint64_t get_group(std::size_t group) const { return word(group).get(); }
  void set_group(std::size_t group, std::uint64_t bits) { word(group).set(bits); }
  void insert_group(std::size_t group, std::uint64_t bits) {
    if ((~get_group(group) & bits) != 0) word(group).set_bits(bits);
  }
  void erase_group(std::size_t group, std::uint64_t bits) {
    if ((get_group(group) & bits) != 0) word(group).clear_bits(bits);
  }

  [[nodiscard]] bool contains(PageIndex page) const {
    return (get_group(page / 64) & bit_of(page)) != 0;
  }
  [[nodiscard]] bool contains_any(PageRun run) const { return find(run, true) < run.end(); }

  // The first page of `run` whose membership is `is_member`, or the end of `run`.
  [[nodiscard]] PageIndex find(PageRun run, bool is_member) const {
    for (PageIndex page = run.first; page < run.end(); page = align_down(page, 64) + 64) {
      const std::uint64_t bits = get_group(page / 64);
      if (const std::uint64_t matches = (is_member ? bits : ~bits) >> (page % 64)) {
        return std::min<PageIndex>(page + std::countr_zero(matches), run.end());
      }
    }
    return run.end();
  }

  void insert(PageIndex page) { insert_group(page / 64, bit_of(page)); }
  void erase(PageIndex page) { erase_group(page / 64, bit_of(page)); }
  void insert(PageRun run) { update(run, &PageSet::insert_group); }
  void erase(PageRun run) { update(run, &PageSet::erase_group); }
  void clear() { erase(PageRun{0, page_map_.page_count()}); }

  // Visits the longest runs within `run` whose membership is `is_member`. `visit` may change them.
  template <typename Visitor>
  void for_each_run(PageRun run, bool is_member, const Visitor& visit) const {
    for (PageIndex page = run.first;
         (page = find({page, run.end() - page}, is_member)) < run.end();) {
      const PageIndex end = find({page, run.end() - page}, !is_member);
      visit(PageRun{page, end - page});
      page = end;
    }
  }

  template <typename Visitor>
  void for_each(const Visitor& visit) const {
    for (std::size_t group = 0, groups = page_map_.group_count(); group < groups; ++group) {
      for_each_set_bit(get_group(group),
                       [&](unsigned bit) { visit(static_cast<PageIndex>((group * 64) + bit)); });
    }
  }

 private:
  [[nodiscard]] Relaxed<std::uint64_t>& word(std::size_t group) const {
    return words_[group * PageMap::kMaxPageSets];
  }

  void update(PageRun run, void (PageSet::*update_group)(std::size_t, std::uint64_t)) {
    for (PageIndex page = run.first; page < run.end();) {
      const unsigned count = std::min(64 - (page % 64), run.end() - page);
      (this->*update_group)(page / 64, ~std::uint64_t{0} >> (64 - count) << (page % 64));
      page += count;
    }
  }

  const PageMap& page_map_;
  Relaxed<std::uint64_t>* const words_;
};

}  // namespace gcm
