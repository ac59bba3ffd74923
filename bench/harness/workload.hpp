#pragma once

#include <string_view>
#include <vector>

#include "harness/blob.hpp"

namespace bench {

struct Workload {
  std::string_view name;
  std::string_view set;  // "core", "wide" or "memory".
  Checksum (*run)();
  bool can_leak = true;  // False if a run without free would be the same run.
};

// In the order of meson.build.
inline std::vector<Workload>& workloads() {
  static std::vector<Workload> all;
  return all;
}

// Defining one adds a workload to the programs and to the driver.
struct Registration {
  explicit Registration(const Workload& workload) noexcept { workloads().push_back(workload); }
};

}  // namespace bench
