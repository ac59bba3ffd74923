#include "symbols/module_symbols.hpp"

#include <elfutils/libdwfl.h>

#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <filesystem>
#include <format>
#include <tuple>

#include "support/strings.hpp"
#include "symbols/demangle.hpp"

namespace gcm::cli {
namespace {

constexpr Dwfl_Callbacks kCallbacks{.find_elf = dwfl_build_id_find_elf,
                                    .find_debuginfo = dwfl_standard_find_debuginfo,
                                    .section_address = dwfl_offline_section_address,
                                    .debuginfo_path = nullptr};

constexpr auto kStartupFunctions = std::to_array<std::string_view>(
    {"__libc_start_main", "__libc_start_call_main", "start_thread", "clone3", "__clone3"});

struct ElfSymbol {
  GElf_Addr address;
  GElf_Xword size;
  bool is_local;
  std::string_view name;
};

// Of aliases, the best known comes first: "strdup" before "__strdup" and "__GI___strdup".
std::vector<ElfSymbol> read_symbols(Dwfl_Module* module) {
  std::vector<ElfSymbol> symbols;
  const int count = dwfl_module_getsymtab(module);
  for (int i = 0; i < count; ++i) {
    GElf_Sym symbol{};
    GElf_Addr address = 0;
    const char* text =
        dwfl_module_getsym_info(module, i, &symbol, &address, nullptr, nullptr, nullptr);
    if (text == nullptr || symbol.st_shndx == SHN_UNDEF ||
        GELF_ST_TYPE(symbol.st_info) == STT_TLS) {
      continue;
    }
    const std::string_view versioned = text;
    symbols.emplace_back(address, symbol.st_size, GELF_ST_BIND(symbol.st_info) == STB_LOCAL,
                         versioned.substr(0, versioned.find('@')));
  }
  std::ranges::sort(symbols, {}, [](const ElfSymbol& symbol) {
    return std::tuple{symbol.is_local, symbol.name.size(), symbol.name};
  });
  return symbols;
}

}  // namespace

// libdw's own look-up reads the whole table each time, and in a stripped file it may answer with
// the nearest label, which is a wrong name.
ModuleSymbols::ModuleSymbols(Session session, Dwfl_Module* module)
    : session_(std::move(session)), unread_module_(module) {
  for (const ElfSymbol& symbol : read_symbols(module)) {
    symbols_.add(symbol.address, symbol.address + symbol.size, {symbol.address, symbol.name});
  }
}

std::expected<ModuleSymbols, std::string> ModuleSymbols::open_file(const std::string& path,
                                                                   std::string_view build_id) {
  if (std::error_code ignored; !std::filesystem::is_regular_file(path, ignored)) {
    return std::unexpected("the file is gone");
  }
  Session session{dwfl_begin(&kCallbacks), dwfl_end};
  Dwfl_Module* module = dwfl_report_elf(session.get(), path.c_str(), path.c_str(), -1, 0, true);
  if (module == nullptr) return std::unexpected(dwfl_errmsg(-1));
  dwfl_report_end(session.get(), nullptr, nullptr);

  const unsigned char* bits = nullptr;
  GElf_Addr note_address = 0;
  const std::size_t size = std::max(dwfl_module_build_id(module, &bits, &note_address), 0);
  if (hexadecimal({reinterpret_cast<const char*>(bits), size}) != build_id) {
    return std::unexpected("the file has changed since the program loaded it");
  }
  return ModuleSymbols{std::move(session), module};
}

std::expected<ModuleSymbols, std::string> ModuleSymbols::open_debug_file(
    std::string_view build_id) {
  std::vector<unsigned char> bits(build_id.size() / 2);
  for (std::size_t index = 0; index < bits.size(); ++index) {
    std::from_chars(&build_id[2 * index], &build_id[2 * index] + 2, bits[index], 16);
  }
  const Session session{dwfl_begin(&kCallbacks), dwfl_end};
  Dwfl_Module* module = dwfl_report_module(session.get(), "", 0, 1);
  dwfl_module_report_build_id(module, bits.data(), bits.size(), 0);
  char* name = nullptr;
  const int file = dwfl_standard_find_debuginfo(module, nullptr, "", 0, nullptr, nullptr, 0, &name);
  std::free(name);
  auto symbols = open_file(std::format("/proc/self/fd/{}", file), build_id);
  close(file);
  return symbols;
}

std::expected<ModuleSymbols, std::string> ModuleSymbols::open(const Module& module,
                                                              const std::string& root_directory) {
  const std::string_view id = module.build_id;
  auto symbols = open_file(root_directory + module.path, id);
  if (symbols || id.empty()) return symbols;
  const std::string debug_file =
      std::format("/usr/lib/debug/.build-id/{}/{}.debug", id.substr(0, 2), id.substr(2));
  std::vector<std::string> alternatives{root_directory + debug_file};
  if (!root_directory.empty()) {
    // /proc/PID/exe still opens an executable that an upgrade has deleted.
    const auto executable = std::filesystem::path{root_directory}.replace_filename("exe");
    alternatives.insert(alternatives.end(), {executable, module.path, debug_file});
  }
  for (const std::string& path : alternatives) {
    if (auto alternative = open_file(path, id)) return alternative;
  }
  if (auto downloaded = open_debug_file(id)) return downloaded;
  return symbols;
}

std::vector<Frame> ModuleSymbols::frames_at(std::uint64_t offset) {
  Frame frame;
  frame.offset = offset;
  if (const Symbol* symbol = symbols_.find(offset)) {
    frame.symbol = symbol->name;
    frame.function = demangle(frame.symbol);
  }
  // Nearly every stack ends in these, and libc's debug information takes long to decompress.
  if (std::ranges::contains(kStartupFunctions, frame.symbol)) return {frame};
  if (Dwfl_Module* module = std::exchange(unread_module_, nullptr)) {
    Dwarf_Addr bias = 0;
    if (Dwarf* dwarf = dwfl_module_getdwarf(module, &bias)) debug_info_.emplace(*dwarf, bias);
  }
  return debug_info_ ? debug_info_->expand(frame) : std::vector{frame};
}

std::optional<std::string> ModuleSymbols::variable_at(std::uint64_t offset) {
  const Symbol* symbol = symbols_.find(offset);
  if (symbol == nullptr) return std::nullopt;
  const std::string name = demangle(std::string{symbol->name});
  return offset == symbol->offset ? name : std::format("{}+{:#x}", name, offset - symbol->offset);
}

}  // namespace gcm::cli
