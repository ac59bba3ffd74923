// Traces from words that are more often an accident than a pointer, and from the quarantine. They
// keep their targets like any pointer, but what they alone retain is measured, and a chain that
// keeps growing is cut off at a depth (policy/retention_limiter.hpp).
//
// Cutting leaves marked blocks unscanned, which is safe only once everything that the program can
// reach by other means has been marked.
#pragma once

#include <array>
#include <optional>

#include "gc/marking_visitor.hpp"
#include "gc/policy/retention_limiter.hpp"

namespace gcm {

// For the coordinator. The calls that trace return false if `drain` did, at its deadline.
class AmbiguousTracer {
 public:
  // All ambiguous words share a limit: what it cuts from one kind, another would pick up.
  enum class Source : std::uint8_t { kWords, kQuarantine };

  // Of one cycle, for each source.
  struct Retention {
    std::size_t deep_bytes = 0;
    bool was_truncated = false;
  };
  using Retentions = std::array<Retention, 2>;

  using Drain = FunctionRef<bool()>;

  AmbiguousTracer(const Heap& heap, const ProtectedRanges& protected_ranges, Marker& marker)
      : heap_(heap), protected_ranges_(protected_ranges), marker_(marker) {}

  void begin_cycle(bool is_full);
  void end_full_cycle();

  [[nodiscard]] bool is_limited(Source source) const {
    return limiters_[std::to_underlying(source)].depth_limit() != RetentionLimiter::kUnlimited;
  }
  bool trace_stale_words(Drain drain);
  bool trace_relative_pointers(Drain drain);
  // `mark_roots` marks the first level.
  bool trace(Source source, FunctionRef<void(MarkingVisitor&)> mark_roots, Drain drain);
  // Finishes a trace that reached its deadline, if there is one.
  bool resume(Drain drain);

  // Since the marks were cleared.
  [[nodiscard]] bool has_truncated() const { return has_truncated_; }
  Retentions& retentions() { return retentions_; }

 private:
  bool cuts_chain_at(Address target);
  bool trace_targets(const Vector<Address>& targets, Drain drain);
  void trace_to_limit(Source source, MarkingVisitor& visitor);

  const Heap& heap_;
  const ProtectedRanges& protected_ranges_;
  Marker& marker_;
  std::array<RetentionLimiter, 2> limiters_;
  Retentions retentions_;
  Vector<Address> too_deep_;  // Targets of biased pointers.
  std::optional<Source> unfinished_;
  bool has_traced_quarantine_ = false;
  bool has_truncated_ = false;
};

}  // namespace gcm
