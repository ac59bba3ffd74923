#include "gc/marker.hpp"

#include "base/check.hpp"
#include "gc/marking_visitor.hpp"

namespace gcm {
namespace {

// Shorter drains end before a sleeping thread could join them.
constexpr Duration kMinDrainForHelpers = 100us;

// How long a waiting marker sleeps before it checks again, should it miss a wake-up.
constexpr Duration kMaxIdleWait = 500us;

}  // namespace

bool Marker::drain(Instant deadline, FunctionRef<void()> call_for_help) {
  if (!worklist_.has_work()) return true;
  const Instant began = os::now();
  bool has_called = false;
  const auto consider_help = [&] {
    if (has_called || os::now() - began < kMinDrainForHelpers) return;
    has_called = true;
    call_for_help();
  };
  update_decoder();
  worklist_.open();
  while (!worklist_.is_finished() && os::now() < deadline) {
    if (worklist_.has_work()) {
      MarkingVisitor(*this, worklist_.join(true)).run(deadline, consider_help);
    } else {
      worklist_.wait_for_work(std::min(deadline, os::now() + 50us));
    }
  }
  worklist_.close();
  return worklist_.is_finished();
}

void Marker::help(Instant deadline) {
  while (worklist_.is_open() && os::now() < deadline) {
    if (!worklist_.has_work()) {
      worklist_.wait_for_work(std::min(deadline, os::now() + kMaxIdleWait));
      continue;
    }
    // The coordinator would wait for ever for a marker that it has suspended.
    const SuspendDeferralScope deferred;
    if (MarkingWorklist::Local* local = worklist_.join(false)) {
      MarkingVisitor(*this, local).run(deadline, [] {});
    }
  }
}

void Marker::reset(bool are_marks_cleared) {
  worklist_.clear();
  for (Vector<Address>& targets : ambiguous_) targets.clear();
  marks_offset_targets_ = false;
  marked_bytes_ = 0;
  nanoseconds_spent_ = 0;
  unreadable_block_ = 0;
  if (are_marks_cleared) lowest_heap_end_ = ~Address{0};
}

// A pointer to memory that the heap gains later is written later too, and so dirties its page.
void Marker::update_decoder() {
  GCM_DCHECK(!worklist_.is_open());
  const Range heap = heap_.page_map().range();
  lowest_heap_end_ = std::min(lowest_heap_end_, heap.end);
  if (heap == decoder_.target() && decoder_decodes_all_ == settings_.decodes_encodings) return;
  decoder_decodes_all_ = settings_.decodes_encodings;
  decoder_ = PointerDecoder(heap, decoder_decodes_all_);
}

void Marker::add_ambiguous(const AmbiguousTargets& targets) {
  for (std::size_t kind = 0; kind < targets.size(); ++kind) {
    if (targets[kind].empty()) continue;
    const MutexLock locked(ambiguous_lock_);
    ambiguous_[kind].append_range(targets[kind]);
  }
}

Vector<Address> Marker::take_ambiguous(Ambiguity ambiguity) {
  Vector<Address> targets = std::move(ambiguous_[std::to_underlying(ambiguity)]);
  std::erase_if(targets, [this](Address target) {
    const auto block = heap_.page_map().block_at(target);
    if (!block) record_miss(target);
    // A marked movable block still has to be anchored.
    return !block || (heap_.marks().is_marked(*block) && !is_movable(block->entry.kind));
  });
  return targets;
}

void Marker::record_miss(Address address) {
  if (settings_.records_misses) {
    heap_.marks().missed_pages().insert(heap_.page_map().page_at(address));
  }
}

}  // namespace gcm
