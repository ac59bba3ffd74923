#pragma once

#include "references/group_table.hpp"

namespace gcm {

// Functions of the libgc adapter. All run with the collector lock held.
struct CycleCallbacks {
  void (*on_cycle_begin)();
  void (*on_cycle_end)(bool is_completed);
  // These two run with the world stopped, and report pointers to MarkCallbackTable::push().
  void (*push_roots)();
  void (*trace_block)(void* block, std::uint8_t tag);
};

// Pointers that only the program can enumerate: extra roots, and those of registered blocks. The
// callbacks may read any memory, and no write barrier covers that, so each pause that may finish
// marking calls all of them again.
class MarkCallbackTable {
 public:
  MarkCallbackTable(Heap& heap, Mutex& lock) : heap_(heap), lock_(lock), groups_(heap, lock) {}

  // Any thread.

  void set_callbacks(const CycleCallbacks& callbacks) { callbacks_ = &callbacks; }
  // While `block` is marked, trace_block() is called with it and `tag`.
  void register_block(const void* block, std::uint8_t tag);
  [[nodiscard]] std::optional<std::uint8_t> find_tag(const Block& block) const;

  // Marks what the aligned words of `range` point to. False unless called by a callback.
  [[nodiscard]] bool push(Range range) const;

 private:
  friend class ReferenceProcessor;

  using WordVisitor = FunctionRef<void(std::uint64_t)>;

  struct Group : BlockGroup {
    std::uint64_t registered = 0;
    std::uint64_t untraced = 0;  // In this pause.
    Array<std::uint8_t> tags{};
  };

  [[nodiscard]] bool contains(const Block& block) const;
  void remove(const Block& block);
  void on_pause_begin();
  bool run_callbacks(MarkWords mark);
  void trace_marked_blocks(Group& group, std::uint64_t bits);
  void trace_block(const Block& block, WordVisitor visit);
  void remove_unmarked();

  Heap& heap_;
  Mutex& lock_;
  GroupTable<Group> groups_;
  std::atomic<const CycleCallbacks*> callbacks_ = nullptr;

  // For the coordinator, with the world stopped.
  const WordVisitor* visitor_ = nullptr;  // Set while a callback runs.
  bool are_roots_pushed_ = false;
  Vector<Group*> untraced_groups_;
};

}  // namespace gcm
