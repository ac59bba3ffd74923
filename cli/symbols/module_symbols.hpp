#pragma once

#include <cstdint>
#include <expected>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "report/report.hpp"
#include "symbols/address_map.hpp"
#include "symbols/debug_info.hpp"

struct Dwfl;
struct Dwfl_Module;

namespace gcm::cli {

// The symbols and debug information of one executable or library, read with libdw. A separate debug
// file is found by build id, by its debug link or through DEBUGINFOD_URLS. Offsets are addresses in
// the file.
class ModuleSymbols {
 public:
  // Fails if the file is gone or is another build, unless a debug file of this build is installed.
  // Looks under `root_directory`, a /proc/PID/root, before it looks under ours.
  static std::expected<ModuleSymbols, std::string> open(const Module& module,
                                                        const std::string& root_directory = "");

  // The function at a code offset, preceded by those inlined there. Sets no module.
  std::vector<Frame> frames_at(std::uint64_t offset);

  // As "name" or "name+0x10".
  std::optional<std::string> variable_at(std::uint64_t offset);

 private:
  using Session = std::unique_ptr<Dwfl, void (*)(Dwfl*)>;

  struct Symbol {
    std::uint64_t offset;
    std::string_view name;  // Owned by the session.
  };

  ModuleSymbols(Session session, Dwfl_Module* module);

  static std::expected<ModuleSymbols, std::string> open_file(const std::string& path,
                                                             std::string_view build_id);

  // For a binary that is gone.
  static std::expected<ModuleSymbols, std::string> open_debug_file(std::string_view build_id);

  Session session_;
  Dwfl_Module* unread_module_;  // Null once debug_info_ has been looked for.
  AddressMap<Symbol> symbols_;
  std::optional<DebugInfo> debug_info_;
};

}  // namespace gcm::cli
