#include "platform/glibc/dynamic_symbols.hpp"

#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include <algorithm>

#include "platform/linux/system_calls.hpp"

namespace gcm::os {
namespace {

const link_map* find_link_map(const void* address) {
  dl_find_object found{};
  return _dl_find_object(const_cast<void*>(address), &found) == 0 ? found.dlfo_link_map : nullptr;
}

const link_map* find_own_link_map() {
  return find_link_map(reinterpret_cast<const void*>(&find_link_map));
}

const Elf64_Phdr* find_segment(std::span<const Elf64_Phdr> segments, Elf64_Word type) {
  const auto found = std::ranges::find(segments, type, &Elf64_Phdr::p_type);
  return found != segments.end() ? &*found : nullptr;
}

// The symbol _r_debug would not do: an executable that refers to it has a stale copy.
const r_debug* find_debugger_interface() {
  const std::span segments(pointer_to<const Elf64_Phdr>(getauxval(AT_PHDR)), getauxval(AT_PHNUM));
  const Elf64_Phdr* headers = find_segment(segments, PT_PHDR);
  const Elf64_Phdr* dynamic = find_segment(segments, PT_DYNAMIC);
  if (headers == nullptr || dynamic == nullptr) return nullptr;
  const Address base = address_of(segments.data()) - headers->p_vaddr;
  for (const auto* entry = pointer_to<const Elf64_Dyn>(base + dynamic->p_vaddr);
       entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == DT_DEBUG) return pointer_to<const r_debug>(entry->d_un.d_ptr);
  }
  return nullptr;
}

}  // namespace

DynamicSymbols::DynamicSymbols(Address base, const Elf64_Dyn* dynamic) : base_(base) {
  for (const Elf64_Dyn* entry = dynamic; entry != nullptr && entry->d_tag != DT_NULL; ++entry) {
    // The dynamic linker relocates these entries only in a writable dynamic section.
    const Address table = entry->d_un.d_ptr + (entry->d_un.d_ptr < base ? base : 0);
    if (entry->d_tag == DT_SYMTAB) symbols_ = pointer_to<Elf64_Sym>(table);
    if (entry->d_tag == DT_STRTAB) names_ = pointer_to<const char>(table);
    if (entry->d_tag == DT_VERSYM) versions_ = pointer_to<const Elf64_Half>(table);
    if (entry->d_tag == DT_GNU_HASH) gnu_hash_ = pointer_to<const std::uint32_t>(table);
    if (entry->d_tag == DT_HASH) sysv_hash_ = pointer_to<const std::uint32_t>(table);
  }
}

DynamicSymbols DynamicSymbols::find_by_address(const void* address) {
  const link_map* object = find_link_map(address);
  if (object == nullptr) return {0, nullptr};
  return {object->l_addr, object->l_ld};
}

DynamicSymbols DynamicSymbols::find_libc() { return find_by_address(gnu_get_libc_version()); }

DynamicSymbols DynamicSymbols::find_vdso() {
  const Address image = getauxval(AT_SYSINFO_EHDR);
  if (image == 0) return {0, nullptr};
  const auto& header = *pointer_to<const Elf64_Ehdr>(image);
  const std::span segments(pointer_to<const Elf64_Phdr>(image + header.e_phoff), header.e_phnum);
  const Address base = image - find_segment(segments, PT_LOAD)->p_vaddr;
  return {base, pointer_to<const Elf64_Dyn>(base + find_segment(segments, PT_DYNAMIC)->p_vaddr)};
}

// DT_GNU_HASH: bucket count, first hashed index, Bloom filter size, shift, filter, buckets, chains.
std::span<const std::uint32_t> DynamicSymbols::get_buckets() const {
  return {gnu_hash_ + 4 + (2 * std::size_t{gnu_hash_[2]}), gnu_hash_[0]};
}

bool DynamicSymbols::ends_chain(std::uint32_t index) const {
  return (get_buckets().data()[get_buckets().size() + index - gnu_hash_[1]] & 1) != 0;
}

std::span<Elf64_Sym> DynamicSymbols::get_hashed_symbols() const {
  if (gnu_hash_ == nullptr) return {symbols_, sysv_hash_ != nullptr ? sysv_hash_[1] : 0};
  std::uint32_t last = std::ranges::max(get_buckets());
  if (last == 0) return {};
  while (!ends_chain(last)) ++last;
  return {symbols_ + gnu_hash_[1], symbols_ + last + 1};
}

void DynamicSymbols::for_each_definition(std::string_view name,
                                         FunctionRef<void(Elf64_Sym&)> visit) const {
  const auto visit_if_matching = [&](Elf64_Sym& symbol) {
    if (symbol.st_shndx != SHN_UNDEF && get_name(symbol) == name) visit(symbol);
  };
  if (gnu_hash_ == nullptr) {
    std::ranges::for_each(get_hashed_symbols(), visit_if_matching);
    return;
  }
  std::uint32_t hash = 5381;
  for (const unsigned char character : name) hash = (hash * 33) + character;
  for (std::uint32_t index = get_buckets()[hash % get_buckets().size()]; index != 0; ++index) {
    visit_if_matching(symbols_[index]);
    if (ends_chain(index)) break;
  }
}

Address DynamicSymbols::find_function(std::string_view name) const {
  constexpr Elf64_Half kHiddenVersion = 0x8000;
  Address function = 0;
  for_each_definition(name, [&](const Elf64_Sym& symbol) {
    if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC &&
        (versions_ == nullptr || (versions_[&symbol - symbols_] & kHiddenVersion) == 0)) {
      function = base_ + symbol.st_value;
    }
  });
  return function;
}

bool is_in_libc(const void* address) {
  return find_link_map(address) == find_link_map(gnu_get_libc_version());
}

void* find_next_function(std::string_view name) {
  const link_map* own = find_own_link_map();
  for (const link_map* object = own != nullptr ? own->l_next : nullptr; object != nullptr;
       object = object->l_next) {
    if (const Address function = DynamicSymbols(object->l_addr, object->l_ld).find_function(name))
      return pointer_to(function);
  }
  // This library may have been loaded after libc.
  return pointer_to(DynamicSymbols::find_libc().find_function(name));
}

// The address of the function would not tell: an executable that is not position-independent makes
// its PLT entry the address of each function that it has a pointer to.
bool is_symbol_preempted(std::string_view name) {
  bool is_defined = false;
  const link_map* own = find_own_link_map();
  for (const link_map* object = own != nullptr ? own->l_prev : nullptr; object != nullptr;
       object = object->l_prev) {
    DynamicSymbols(object->l_addr, object->l_ld).for_each_definition(name, [&](const Elf64_Sym&) {
      is_defined = true;
    });
  }
  return is_defined;
}

bool may_be_loading_library() {
  const r_debug* interface = find_debugger_interface();
  return interface == nullptr || interface->r_state != r_debug::RT_CONSISTENT;
}

void redirect_libc_symbols(FunctionRef<bool(std::string_view)> should_redirect) {
  const auto own = DynamicSymbols::find_by_address(reinterpret_cast<const void*>(&find_link_map));
  const auto libc = DynamicSymbols::find_libc();
  const std::span table = libc.get_hashed_symbols();
  const Range pages{align_down(address_of(table.data()), kSystemPageSize),
                    align_up(address_of(table.data()) + table.size_bytes(), kSystemPageSize)};
  if (sys::mprotect(pages, PROT_READ | PROT_WRITE) != 0) return;
  for (const Elf64_Sym& replacement : own.get_hashed_symbols()) {
    const std::string_view name = own.get_name(replacement);
    if (replacement.st_shndx == SHN_UNDEF || !should_redirect(name)) continue;
    // An older version at another address has another ABI.
    const Address original = libc.find_function(name);
    libc.for_each_definition(name, [&](Elf64_Sym& symbol) {
      if (libc.base() + symbol.st_value == original)
        symbol.st_value = own.base() + replacement.st_value - libc.base();
    });
  }
  sys::mprotect(pages, PROT_READ);
}

}  // namespace gcm::os
