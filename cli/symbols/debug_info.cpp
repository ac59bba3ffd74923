#include "symbols/debug_info.hpp"

#include <dwarf.h>

#include <filesystem>

#include "symbols/demangle.hpp"

namespace gcm::cli {
namespace {

std::string get_text_attribute(Dwarf_Die& die, unsigned name) {
  Dwarf_Attribute attribute;
  const char* text = dwarf_formstring(dwarf_attr_integrate(&die, name, &attribute));
  return text != nullptr ? text : "";
}

Dwarf_Word get_number_attribute(Dwarf_Die& die, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word value = 0;
  return dwarf_formudata(dwarf_attr(&die, name, &attribute), &value) == 0 ? value : 0;
}

std::vector<Dwarf_Die> list_children(Dwarf_Die& parent) {
  std::vector<Dwarf_Die> children;
  Dwarf_Die child;
  for (int status = dwarf_child(&parent, &child); status == 0;
       status = dwarf_siblingof(&child, &child)) {
    children.push_back(child);
  }
  return children;
}

void add_ranges(Dwarf_Die& die, AddressMap<Dwarf_Die>& map) {
  Dwarf_Addr base = 0;
  Dwarf_Addr begin = 0;
  Dwarf_Addr end = 0;
  for (std::ptrdiff_t next = 0; (next = dwarf_ranges(&die, next, &base, &begin, &end)) > 0;) {
    if (begin != 0) map.add(begin, end, die);  // The linker leaves discarded code at 0.
  }
}

// Looks at every depth, since a lambda is described inside the function that defines it.
void add_functions(Dwarf_Die& scope, AddressMap<Dwarf_Die>& functions) {
  for (Dwarf_Die& child : list_children(scope)) {
    const int tag = dwarf_tag(&child);
    if (tag == DW_TAG_subprogram) add_ranges(child, functions);
    if (tag != DW_TAG_inlined_subroutine) add_functions(child, functions);
  }
}

// Appends the inlined calls around an address, innermost first.
void find_inlined_calls(Dwarf_Die& scope, Dwarf_Addr address, std::vector<Dwarf_Die>& calls) {
  for (Dwarf_Die& child : list_children(scope)) {
    if (dwarf_haspc(&child, address) != 1) continue;
    find_inlined_calls(child, address, calls);
    if (dwarf_tag(&child) == DW_TAG_inlined_subroutine) calls.push_back(child);
    return;
  }
}

std::string get_source_path(Dwarf_Die& unit, const char* file) {
  if (file == nullptr) return {};
  // Debian's relative directories are already part of the file's name.
  const std::filesystem::path directory = get_text_attribute(unit, DW_AT_comp_dir);
  return (directory.is_absolute() ? directory / file : file).lexically_normal();
}

// Turns the last frame into the inlined callee, and appends its caller.
void split_at_call(Dwarf_Die& unit, Dwarf_Die& call, std::vector<Frame>& frames) {
  Dwarf_Files* files = nullptr;
  dwarf_getsrcfiles(&unit, &files, nullptr);
  Frame caller = frames.back();
  caller.file = get_source_path(
      unit, dwarf_filesrc(files, get_number_attribute(call, DW_AT_call_file), nullptr, nullptr));
  caller.line = get_number_attribute(call, DW_AT_call_line);

  Frame& callee = frames.back();
  const std::string mangled = get_text_attribute(call, DW_AT_linkage_name);
  callee.symbol = get_text_attribute(call, DW_AT_name);
  callee.function = mangled.starts_with("_Z") ? demangle(mangled) : callee.symbol;
  callee.inlined = true;
  frames.push_back(std::move(caller));
}

}  // namespace

DebugInfo::DebugInfo(Dwarf& dwarf, Dwarf_Addr bias) : bias_(bias) {
  Dwarf_Die unit;
  for (Dwarf_CU* next = nullptr;
       dwarf_get_units(&dwarf, next, &next, nullptr, nullptr, &unit, nullptr) == 0;) {
    add_ranges(unit, units_);
  }
}

AddressMap<Dwarf_Die>& DebugInfo::get_functions(Dwarf_Die& unit) {
  const auto [entry, is_new] = functions_.try_emplace(dwarf_dieoffset(&unit));
  if (is_new) add_functions(unit, entry->second);
  return entry->second;
}

std::vector<Frame> DebugInfo::expand(const Frame& frame) {
  std::vector frames{frame};
  const Dwarf_Addr address = frame.offset - bias_;
  Dwarf_Die* unit = units_.find(address);
  if (unit == nullptr) return frames;

  if (Dwarf_Line* row = dwarf_getsrc_die(unit, address)) {
    int line = 0;
    dwarf_lineno(row, &line);
    frames.back().file = get_source_path(*unit, dwarf_linesrc(row, nullptr, nullptr));
    frames.back().line = line;
  }
  if (Dwarf_Die* function = get_functions(*unit).find(address)) {
    std::vector<Dwarf_Die> calls;
    find_inlined_calls(*function, address, calls);
    for (Dwarf_Die& call : calls) split_at_call(*unit, call, frames);
  }
  return frames;
}

}  // namespace gcm::cli
