#include "gc/quarantine.hpp"

#include <algorithm>

#include "base/check.hpp"

namespace gcm {
namespace {

// As a multiple of the reserve.
constexpr std::size_t kMaxRetainedWhilePending = 4;

// Released blocks are counted again if the quarantine may have retained more than one in this many.
constexpr std::size_t kReleasedPerError = 64;

}  // namespace

// Calls `visit(block, tag)` for the unmarked blocks of `span`.
template <typename Visitor>
void Quarantine::for_each_unmarked(PageEntry span, const Visitor& visit) {
  const Range first = heap_.page_map().get_block(span, 0).range;
  for (std::size_t word = 0; word < MarkBitmap::get_word_count(span); ++word) {
    for_each_set_bit(heap_.sweeper().get_unmarked_blocks(span, word), [&](unsigned bit) {
      const std::size_t index = (word * 64) + bit;
      const Block block{Range::sized(first.begin + (index * first.size()), first.size()), span,
                        index};
      visit(block, heap_.page_map().get_site_tag(block));
    });
  }
}

void Quarantine::begin_cycle() {
  has_new_exemption_ = false;
  has_freed_unmarked_block_ = false;
}

// Returns whether any is of a site that is not confirmed.
[[gnu::flatten]] bool Quarantine::count_lost_blocks(PageEntry span) {
  // Code that uses handles was written for the collector, and quarantining would hinder compaction.
  if (is_handle_or_movable(span.kind)) return false;
  bool has_unconfirmed = false;
  const std::size_t block_size = heap_.page_map().get_block(span, 0).range.size();
  const auto count_run = [&](SiteTag tag, std::size_t length) {
    if (length == 0) return;
    Site& site = sites_.find_or_add(Site::make_key(tag, span, block_size));
    (is_quarantined(tag) ? site.still_lost : site.newly_lost) += {length * block_size, length};
    has_unconfirmed |= site.state != SiteState::kConfirmedLeak;
  };
  // Neighbours often share a site, so runs of one tag are counted in registers.
  SiteTag run_tag = 0;
  std::size_t run_length = 0;
  for_each_unmarked(span, [&](const Block& /*block*/, SiteTag tag) {
    if (tag != run_tag) count_run(std::exchange(run_tag, tag), std::exchange(run_length, 0));
    ++run_length;
  });
  count_run(run_tag, run_length);
  return has_unconfirmed;
}

void Quarantine::record_growth(Site& site, bool covers_all_spans) const {
  const BlockCount still_lost = std::exchange(site.still_lost, {});
  if (site.state == SiteState::kConfirmedLeak) {
    site.newly_lost += still_lost;
  } else if (covers_all_spans) {
    site.quarantined = still_lost;
  }
  if (site.newly_lost.bytes <= site.deferred_bytes) return;
  if (site.growth_count++ == 0) site.first_growth = cycle_count_;
  site.last_growth = cycle_count_;
}

Quarantine::Verdict Quarantine::classify(bool covers_all_spans) {
  GCM_DCHECK(heap_.sweeper().is_blocked());
  spans_to_retain_.clear();
  heap_.sweeper().unswept_spans().for_each([this](PageIndex first) {
    const MutexLock locked(lock_);
    heap_.sweeper().with_unswept_span(first, [this](PageEntry span) {
      if (count_lost_blocks(span)) spans_to_retain_.push_back(span.span);
    });
  });

  const MutexLock locked(lock_);
  ++cycle_count_;
  sites_.for_each([&](Site& site) {
    const auto is_kept = [&](Range code) { return may_lie_in(site.tag(), code); };
    if (site.state == SiteState::kUnconfirmed && std::ranges::any_of(kept_code_, is_kept)) {
      site.state = SiteState::kExempt;
    }
    record_growth(site, covers_all_spans);
  });
  has_pending_site_ = policy_.confirm_sites(sites_, cycle_count_, exhausted_site_);
  Verdict verdict;

  std::size_t newly_retained = 0;
  sites_.for_each([&](const Site& site) {
    if (site.state == SiteState::kUnconfirmed) newly_retained += site.newly_lost.bytes;
  });
  verdict.cancels_sweep =
      has_pending_site_ && newly_retained > kMaxRetainedWhilePending * policy_.reserve;

  std::size_t total = 0;
  sites_.for_each([&](Site& site) {
    const BlockCount lost = std::exchange(site.newly_lost, {});
    site.deferred_bytes = verdict.cancels_sweep ? lost.bytes : 0;
    site.releasing = {};
    if (site.state == SiteState::kConfirmedLeak) {
      const BlockCount old = std::exchange(site.quarantined, {});
      const std::size_t held_bytes = std::exchange(site.held_bytes, 0);
      site.releasing = lost;
      if (covers_all_spans) {
        site.releasing += old;
      } else {
        verdict.released_old_bytes += old.bytes + held_bytes;
      }
    } else if (!verdict.cancels_sweep) {
      site.quarantined += lost;
      if (covers_all_spans && site.last_growth == cycle_count_) site.held_bytes = 0;
    }
    total += site.quarantined.bytes;
  });
  quarantined_bytes_ = total;
  return verdict;
}

Vector<Quarantine::Batch> Quarantine::retain() {
  HashMap<Site::Key, Batch> batches;
  Batch* batch = &batches[0];
  const auto add_block = [&](const Block& block, SiteTag tag) {
    const Site& site = sites_.find_or_add(Site::make_key(tag, block.entry, block.range.size()));
    if (site.state == SiteState::kConfirmedLeak) return;
    if (is_ordinary(tag)) heap_.page_map().replace_site_tag(block, tag, tag | kQuarantinedBit);
    const bool has_grown =
        site.state == SiteState::kUnconfirmed && site.last_growth == cycle_count_;
    if (const Site::Key key = has_grown ? site.key : 0; key != batch->key) {
      batch = &batches[key];
      batch->key = key;
    }
    const auto word = static_cast<std::uint32_t>(block.index / 64);
    Vector<BlockSet>& sets = batch->blocks;
    if (sets.empty() || sets.back().span.span != block.entry.span || sets.back().word != word) {
      sets.push_back({block.entry, word, 0});
    }
    sets.back().bits |= bit_of(block.index);
    batch->bytes += block.range.size();
  };
  for (const PageIndex first : spans_to_retain_) {
    const MutexLock locked(lock_);
    heap_.sweeper().with_unswept_span(first,
                                      [&](PageEntry span) { for_each_unmarked(span, add_block); });
  }
  Vector<Batch> ordered;
  for (auto& [key, finished] : batches) {
    if (finished.bytes != 0) ordered.push_back(std::move(finished));
  }
  std::ranges::sort(ordered, {}, [](const Batch& each) { return each.key == 0 ? 0 : each.bytes; });
  return ordered;
}

void Quarantine::add_held_bytes(Site::Key key, std::size_t bytes) {
  if (key == 0 || bytes == 0) return;
  const MutexLock locked(lock_);
  Site& site = sites_.find_or_add(key);
  site.held_bytes += bytes;
  has_pending_site_ |= site.held_bytes + site.quarantined.bytes > policy_.reserve;
}

void Quarantine::count_released_blocks(std::size_t retained_bytes) {
  std::size_t releasing = 0;
  for_each_site([&](const Site& site) { releasing += site.releasing.bytes; });
  const bool recounts = retained_bytes > quarantined_bytes_ + (releasing / kReleasedPerError);
  if (recounts) {
    heap_.sweeper().unswept_spans().for_each([this](PageIndex first) {
      const MutexLock locked(lock_);
      heap_.sweeper().with_unswept_span(first, [this](PageEntry span) { count_lost_blocks(span); });
    });
  }
  const MutexLock locked(lock_);
  sites_.for_each([&](Site& site) {
    site.newly_lost += std::exchange(site.still_lost, {});
    site.released += recounts ? site.newly_lost : site.releasing;
    site.newly_lost = {};
  });
}

void Quarantine::check_for_hiding(const Block& block, SiteTag tag) {
  if (!is_enabled() || is_handle_or_movable(block.entry.kind)) return;
  if (!is_quarantined(tag)) {
    // Marking the block keeps the sweep from freeing it again.
    if (!are_marks_final_ || !heap_.sweeper().unswept_spans().contains(block.entry.span) ||
        !heap_.marks().mark(block)) {
      return;
    }
    has_freed_unmarked_block_ = true;
  }
  const MutexLock locked(lock_);
  Site& site = sites_.find_or_add(Site::make_key(tag, block.entry, block.range.size()));
  if (std::exchange(site.state, SiteState::kExempt) != SiteState::kExempt)
    has_new_exemption_ = true;
}

void Quarantine::set_exhausted_site(std::optional<SiteTag> site) {
  const MutexLock locked(lock_);
  exhausted_site_ = site;
}

void Quarantine::reset_after_fork() {
  are_marks_final_ = false;
  sites_.for_each([](Site& site) { site.newly_lost = site.still_lost = {}; });
}

void Quarantine::keep_library(Range code) {
  const MutexLock locked(lock_);
  kept_code_.push_back(code);
}

void Quarantine::for_each_site(FunctionRef<void(const Site&)> visit) {
  const MutexLock locked(lock_);
  sites_.for_each(visit);
}

}  // namespace gcm
