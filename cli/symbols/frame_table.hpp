#pragma once

#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "report/report.hpp"
#include "symbols/module_symbols.hpp"
#include "symbols/snapshot.hpp"

namespace gcm::cli {

// Resolves the addresses in snapshots, each once, and adds their modules and frames to a report,
// with a warning for each module whose symbols cannot be read.
class FrameTable {
 public:
  explicit FrameTable(Report& report) : report_(report) {}

  // Following calls refer to this snapshot, which must outlive them.
  void enter(const Snapshot& snapshot);

  // Without the allocator's own frames.
  Stack resolve(leaks::StackId id);

  // For example "cache+0x10 in server".
  std::string name_global(const Snapshot::Location& slot);

 private:
  struct KnownModule {
    std::optional<std::uint32_t> index;
    std::optional<ModuleSymbols> symbols;
    std::unordered_map<std::uint64_t, Stack> frames;  // By offset and allocation function.
  };

  KnownModule& get_module(const Snapshot::Location& location);
  [[nodiscard]] std::uint64_t get_offset(const Snapshot::Location& location) const;
  const Stack& resolve_call(const Snapshot::Location& return_address, AllocationFunction function);

  Report& report_;
  std::map<Module, KnownModule> modules_;
  KnownModule no_module_;
  const Snapshot* snapshot_ = nullptr;
  std::vector<KnownModule*> snapshot_modules_;  // Filled on first use.
  std::vector<bool> is_ours_;                   // By module of the snapshot.
};

}  // namespace gcm::cli
