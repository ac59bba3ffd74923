// The workloads, as the workload program lists them.
#pragma once

#include <string>
#include <vector>

namespace bench {

struct CatalogEntry {
  std::string name;
  std::string set;
  bool can_leak;
};

// Each selector is a workload, a set or "all". Throws on any other.
std::vector<CatalogEntry> select_workloads(const std::vector<std::string>& selectors);

}  // namespace bench
