#pragma once

#include <span>

#include "base/mutex.hpp"
#include "base/range.hpp"
#include "heap/metadata_allocator.hpp"
#include "profiler/basic_types.hpp"

namespace gcm::leaks {

struct Module {
  Vector<char> path;
  Vector<char> build_id;  // Raw bytes.
  Address bias = 0;       // Run-time address minus address in the file.

  bool operator==(const Module&) const = default;
};

// The executable and the libraries that recorded addresses lay in, including those since unloaded.
// Any thread may call it, also inside dlopen: it takes none of the dynamic linker's locks.
class ModuleList {
 public:
  // The module whose code or data is at this address now.
  ModuleId identify(Address address);
  void identify(std::span<const Address> addresses, std::span<ModuleId> modules);

  // Zero for ModuleId::kNone.
  Address get_bias(ModuleId module);

  // A library may have been unloaded, and another may come to its address.
  void forget_addresses();

  // In order of id.
  Vector<Module> copy();

  // Taken inside the stack table's. Hold it across fork.
  Mutex& lock() { return lock_; }

 private:
  // With lock_ held. Also gives the range of addresses that have the same result.
  ModuleId identify_locked(Address address, Range& extent);

  Mutex lock_;
  Vector<Module> modules_;
  HashMap<const void*, ModuleId> loaded_;  // By link map.
};

}  // namespace gcm::leaks
