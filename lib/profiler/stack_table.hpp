// Gives each distinct allocation stack a small id.
//
// A stack that has been seen is found without a lock or a write. Equal addresses do not always mean
// the same stack, though: another library may have been loaded there, or the process may have
// forked. Both start a new epoch, and an entry is checked once in each epoch before it is used.
#pragma once

#include <atomic>
#include <span>

#include "base/allocation_function.hpp"
#include "profiler/module_list.hpp"

namespace gcm::leaks {

struct RecordedStack {
  StackId id{};
  AllocationFunction function{};
  std::span<const Address> returns;
  std::span<const std::uint32_t> slot_offsets;  // As Backtrace first had them; may be empty.
  std::span<const ModuleId> modules;            // One for each return address.
  // Tells apart the processes that share ids through fork, so an inherited leak can count once.
  std::uint64_t origin = 0;
};

// Any thread may call anything.
class StackTable {
 public:
  StackTable();
  StackTable(const StackTable&) = delete;
  StackTable& operator=(const StackTable&) = delete;
  ~StackTable();

  // The references are valid as long as the table.
  const RecordedStack& intern(std::span<const Address> returns, AllocationFunction function,
                              std::span<const std::uint32_t> slot_offsets = {});
  const RecordedStack& get_stack(StackId id);

  StackId intern(std::span<const Address> returns) {
    return intern(returns, AllocationFunction::kUnknown).id;
  }

  // Compares offsets within modules, from the outermost frame, so ASLR does not change the result.
  bool precedes(StackId left, StackId right);

  // Relaxed: the dynamic linker's lock orders a change before any call into the new library.
  [[nodiscard]] std::uint64_t get_epoch() const { return epoch_.load(std::memory_order_relaxed); }

  void after_dlclose();
  void after_fork_in_child();

  ModuleList& modules() { return modules_; }

  // Hold it across fork.
  Mutex& lock() { return lock_; }

 private:
  struct Entry;
  struct Index;

  const RecordedStack& intern_slow_path(const RecordedStack& key, std::uint64_t hash);
  bool still_describes_process(const Entry& entry);
  Entry* create_entry(const RecordedStack& key, std::uint64_t hash);
  void grow_index();

  std::atomic<Index*> index_ = nullptr;   // Replaced under the lock.
  std::atomic<std::uint64_t> epoch_ = 0;  // Changed under the lock.

  Mutex lock_;  // Guards the rest.
  Vector<Entry*> entries_;
  std::uint64_t origin_;
  ModuleList modules_;
};

}  // namespace gcm::leaks
