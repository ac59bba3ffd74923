// Compares what is unreachable before and after a function, with nothing reclaimed in between.

#include <dlfcn.h>
#include <gcmalloc.h>
#include <link.h>
#include <sys/mman.h>

#include <algorithm>

#include "api/support.hpp"
#include "platform/linux/system_calls.hpp"

using namespace gcm;
using namespace gcm::api;

namespace {

// As much as a thread usually gets.
constexpr std::size_t kStackSize = 8 * kMiB;

using LeakSites = HashMap<SiteTag, gcm_leak_site>;

// The stack is unmapped afterwards, and with it every stale pointer that could hide a leak.
bool call_on_fresh_stack(void (*body)(void*), void* data) {
  const long mapped = os::sys::mmap(Range::sized(0, kStackSize), PROT_READ | PROT_WRITE,
                                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK);
  if (mapped < 0) return false;
  const Range stack = Range::sized(mapped, kStackSize);
  os::sys::mprotect(Range::sized(stack.begin, kSystemPageSize), PROT_NONE);
  os::run_on_stack(stack.end, [&](Address /*left*/) { call_program(body, data); });
  os::sys::munmap(stack);
  return true;
}

[[gnu::noinline]] int compare_around(void (*body)(void*), void* data, gcm_leaks& leaks,
                                     LeakSites& sites) {
  Vector<Address> before;
  flush_thread_cache();
  if (!get_collector().for_each_unreachable([&](Range block) { before.push_back(block.begin); }))
    return to_status(false, EAGAIN);
  if (!call_on_fresh_stack(body, data)) return to_status(false, ENOMEM);
  flush_thread_cache();
  clear_dead_stack();
  const PageMap& page_map = Runtime::get().heap().page_map();
  const bool is_complete = get_collector().for_each_unreachable([&](Range block) {
    if (std::ranges::binary_search(before, block.begin)) return;
    if (leaks.blocks++ == 0) leaks.example = pointer_to(block.begin);
    leaks.bytes += get_usable_size(block.size());
    gcm_leak_site& site = sites[page_map.get_site_tag(*page_map.block_at(block.begin)) & kSiteBits];
    ++site.blocks;
    site.bytes += get_usable_size(block.size());
  });
  return to_status(is_complete, EAGAIN);
}

// A tag has only the low bits of a return address. The code segment that they fit gives the rest.
int locate_sites_in_module(dl_phdr_info* module, std::size_t /*size*/, void* sites) {
  for (const auto& segment : std::span(module->dlpi_phdr, module->dlpi_phnum)) {
    if (segment.p_type != PT_LOAD || (segment.p_flags & PF_X) == 0) continue;
    const Range code = Range::sized(module->dlpi_addr + segment.p_vaddr, segment.p_memsz);
    for (auto& [tag, site] : *static_cast<LeakSites*>(sites)) {
      if (site.address != nullptr || !may_lie_in(tag, code)) continue;
      const Address call = code.begin + ((tag - code.begin) & kSiteBits) - 1;
      site.address = pointer_to(call);
      site.offset = call - module->dlpi_addr;
    }
  }
  return 0;
}

std::size_t copy_largest_sites(LeakSites& table, std::span<gcm_leak_site> output) {
  dl_iterate_phdr(locate_sites_in_module, &table);
  Vector<gcm_leak_site> sites;
  for (const auto& [tag, site] : table) sites.push_back(site);
  std::ranges::sort(sites, std::greater{}, &gcm_leak_site::bytes);
  sites.resize(std::min(sites.size(), output.size()));
  for (gcm_leak_site& site : sites) {
    if (Dl_info info{}; dladdr(site.address, &info) != 0) {
      site.module = info.dli_fname;
      site.function = info.dli_sname;
    }
  }
  std::ranges::copy(sites, output.begin());
  return sites.size();
}

}  // namespace

int gcm_check_leak_sites(void (*body)(void*), void* data, gcm_leaks* leaks, gcm_leak_site* sites,
                         size_t* site_count) {
  *leaks = {};
  LeakSites table;
  gcm_hold_off();
  clear_dead_stack();
  const int result = compare_around(body, data, *leaks, table);
  gcm_allow();
  *site_count =
      result == 0 && *site_count != 0 ? copy_largest_sites(table, {sites, *site_count}) : 0;
  return result;
}

int gcm_check_leaks(void (*body)(void*), void* data, gcm_leaks* leaks) {
  std::size_t site_count = 0;
  return gcm_check_leak_sites(body, data, leaks, nullptr, &site_count);
}
