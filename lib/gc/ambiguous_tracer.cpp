#include "gc/ambiguous_tracer.hpp"

namespace gcm {
namespace {

// Enough for a three-dimensional 1-based array. An interior pointer in each of a row of dead blocks
// would lead through all of them.
constexpr unsigned kMaxBiasedDepth = 4;

}  // namespace

void AmbiguousTracer::begin_cycle(bool is_full) {
  retentions_ = {};
  unfinished_.reset();
  // A cycle that skips the quarantine leaves them to the next, which may keep its marks.
  if (std::exchange(has_traced_quarantine_, false) || is_full) too_deep_.clear();
  has_truncated_ &= !is_full;
}

void AmbiguousTracer::end_full_cycle() {
  for (std::size_t source = 0; source < limiters_.size(); ++source) {
    limiters_[source].update(retentions_[source].deep_bytes, retentions_[source].was_truncated);
  }
}

bool AmbiguousTracer::trace_stale_words(Drain drain) {
  for (;;) {
    const Vector<Address> targets = marker_.take_ambiguous(Ambiguity::kStaleWord);
    if (targets.empty() || !marker_.settings().follows_stale_words) return true;
    if (!trace_targets(targets, drain)) return false;
  }
}

bool AmbiguousTracer::trace_relative_pointers(Drain drain) {
  for (unsigned depth = 1;; ++depth) {
    Vector<Address> targets = marker_.take_ambiguous(Ambiguity::kOffset);
    if (is_limited(Source::kWords))
      std::erase_if(targets, [this](Address target) { return cuts_chain_at(target); });
    const Vector<Address> biased = marker_.take_ambiguous(Ambiguity::kBiased);
    (depth <= kMaxBiasedDepth ? targets : too_deep_).append_range(biased);
    if (targets.empty()) return true;
    if (!trace_targets(targets, drain)) return false;
  }
}

// A constant field that equals the distance to a neighbour chains all blocks of a type. The link
// breaks at the end of a span unless blocks fill it exactly, and then it is cut there.
bool AmbiguousTracer::cuts_chain_at(Address target) {
  const PageMap& page_map = heap_.page_map();
  const auto block = page_map.block_at(target);
  if (!block || block->entry.is_large() || protected_ranges_.overlaps(block->range)) return false;
  for (Address slot = target; slot < block->range.end; slot += sizeof(Address)) {
    const std::uint64_t offset = os::racy_word_at(slot);
    const auto next = page_map.block_at(slot + offset);
    if (next && next->range.begin == slot + offset && next->entry.span != block->entry.span &&
        next->entry.size_class == block->entry.size_class &&
        !protected_ranges_.overlaps(next->range) &&
        os::racy_word_at(next->range.begin + (slot - target)) == offset) {
      return has_truncated_ = retentions_[std::to_underlying(Source::kWords)].was_truncated = true;
    }
  }
  return false;
}

bool AmbiguousTracer::trace_targets(const Vector<Address>& targets, Drain drain) {
  const auto mark_targets = [&](MarkingVisitor& visitor) {
    for (const Address target : targets) visitor.mark(target);
  };
  return trace(Source::kWords, mark_targets, drain);
}

bool AmbiguousTracer::trace(Source source, FunctionRef<void(MarkingVisitor&)> mark_roots,
                            Drain drain) {
  has_traced_quarantine_ |= source == Source::kQuarantine;
  marker_.set_marks_offset_targets(source == Source::kQuarantine || !is_limited(source));
  {
    MarkingVisitor visitor(marker_);
    mark_roots(visitor);
    // A false path may have reached blocks that are in fact only a short way from hidden ones.
    for (; source == Source::kQuarantine && !too_deep_.empty(); too_deep_.pop_back()) {
      visitor.defer(Ambiguity::kBiased, too_deep_.back());
    }
    if (is_limited(source)) trace_to_limit(source, visitor);
  }
  unfinished_ = source;
  return resume(drain);
}

bool AmbiguousTracer::resume(Drain drain) {
  if (!unfinished_) return true;
  const std::size_t marked_before = marker_.marked_bytes();
  const bool is_finished = drain();
  retentions_[std::to_underlying(*unfinished_)].deep_bytes +=
      marker_.marked_bytes() - marked_before;
  if (!is_finished) return false;
  unfinished_.reset();
  marker_.set_marks_offset_targets(false);
  return true;
}

void AmbiguousTracer::trace_to_limit(Source source, MarkingVisitor& visitor) {
  const RetentionLimiter& limiter = limiters_[std::to_underlying(source)];
  Retention& retention = retentions_[std::to_underlying(source)];
  for (std::size_t depth = 0; depth < limiter.depth_limit(); ++depth) {
    const std::size_t marked_before = marker_.marked_bytes();
    if (!visitor.scan_level(false)) return;
    // Offsets in the first level are left to trace_relative_pointers(), which sets them no limit.
    marker_.set_marks_offset_targets(true);
    if (depth >= limiter.get_measured_depth()) {
      retention.deep_bytes += marker_.marked_bytes() - marked_before;
    }
  }
  if (visitor.scan_level(true)) has_truncated_ = retention.was_truncated = true;
}

}  // namespace gcm
