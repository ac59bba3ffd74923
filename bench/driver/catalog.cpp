#include "driver/catalog.hpp"

#include <algorithm>
#include <format>
#include <ranges>
#include <sstream>
#include <stdexcept>

#include "driver/process.hpp"
#include "paths.hpp"

namespace bench {
namespace {

std::vector<CatalogEntry> read_catalog() {
  std::istringstream listing(
      capture({.arguments = {WORKLOAD_PROGRAM, "--list"}, .environment = {}}));
  std::vector<CatalogEntry> catalog;
  for (std::string name, set, modes; listing >> name >> set >> modes;) {
    catalog.push_back({.name = name, .set = set, .can_leak = modes.contains("nofree")});
  }
  return catalog;
}

bool selects(const std::string& selector, const CatalogEntry& entry) {
  return selector == "all" || selector == entry.set || selector == entry.name;
}

}  // namespace

std::vector<CatalogEntry> select_workloads(const std::vector<std::string>& selectors) {
  auto catalog = read_catalog();
  for (const std::string& selector : selectors) {
    if (std::ranges::none_of(catalog,
                             [&](const auto& entry) { return selects(selector, entry); })) {
      throw std::runtime_error(std::format("unknown workload '{}'; there are {::s}", selector,
                                           catalog | std::views::transform(&CatalogEntry::name)));
    }
  }
  std::erase_if(catalog, [&](const CatalogEntry& entry) {
    return std::ranges::none_of(selectors,
                                [&](const auto& selector) { return selects(selector, entry); });
  });
  return catalog;
}

}  // namespace bench
