#pragma once

#include <elfutils/libdw.h>

#include <map>
#include <vector>

#include "report/report.hpp"
#include "symbols/address_map.hpp"

namespace gcm::cli {

// Source lines and inlined calls from DWARF. It indexes units and functions itself: libdw would
// walk a whole unit for each address, and finds no unit in Clang's output, which lacks aranges.
class DebugInfo {
 public:
  // `bias` is the file's addresses minus the DWARF's.
  DebugInfo(Dwarf& dwarf, Dwarf_Addr bias);

  // The frame with its source line, preceded by the functions inlined there.
  std::vector<Frame> expand(const Frame& frame);

 private:
  AddressMap<Dwarf_Die>& get_functions(Dwarf_Die& unit);

  Dwarf_Addr bias_;
  AddressMap<Dwarf_Die> units_;
  std::map<Dwarf_Off, AddressMap<Dwarf_Die>> functions_;  // By unit, filled on first use.
};

}  // namespace gcm::cli
