#include "driver/variants.hpp"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <format>
#include <stdexcept>

#include "paths.hpp"

namespace bench {
namespace {

Command preloading(const std::string& library, const char* program = WORKLOAD_PROGRAM) {
  return {.arguments = {program}, .environment = {{"LD_PRELOAD", library}}};
}

Command without_concurrency(Command command) {
  const char* inherited = std::getenv("GCMALLOC_OPTIONS");
  const bool has_options = inherited != nullptr && *inherited != '\0';
  command.environment["GCMALLOC_OPTIONS"] =
      (has_options ? std::format("{}:", inherited) : "") + "concurrent=0";
  return command;
}

std::vector<Variant> all_variants(const std::string& gcmalloc) {
  const Command linked = preloading(gcmalloc, LINKED_WORKLOAD_PROGRAM);
  return {
      {.name = kGlibc, .frees = true, .launcher = preloading("")},
      {.name = kMimalloc, .frees = true, .launcher = preloading(MIMALLOC_LIBRARY)},
      {.name = kJemalloc, .frees = true, .launcher = preloading(JEMALLOC_LIBRARY)},
      {.name = kGcmalloc, .frees = true, .launcher = preloading(gcmalloc)},
      {.name = kGcmallocNoFree, .frees = false, .launcher = linked},
      {.name = kGcmallocStopped, .frees = false, .launcher = without_concurrency(linked)},
      {.name = kBoehm, .frees = false, .launcher = preloading("", BOEHM_WORKLOAD_PROGRAM)},
  };
}

void check_preload(const Variant& variant) {
  const std::string& library = variant.launcher.environment.at("LD_PRELOAD");
  if (library.empty()) return;
  Command query = variant.launcher;
  query.arguments.emplace_back("--library");
  try {
    const std::string serving = capture(query);
    if (std::error_code error; !std::filesystem::equivalent(serving, library, error)) {
      throw std::runtime_error("malloc came from " + serving);
    }
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(std::format("cannot preload {}: {}", library, error.what()));
  }
}

}  // namespace

std::vector<std::string> variant_names() {
  std::vector<std::string> names;
  for (const Variant& variant : all_variants("")) names.emplace_back(variant.name);
  return names;
}

std::vector<Variant> select_variants(const std::vector<std::string>& names,
                                     const std::string& gcmalloc_library) {
  auto variants = all_variants(std::filesystem::absolute(gcmalloc_library));
  std::erase_if(variants, [&](const Variant& variant) {
    return !std::ranges::contains(names, variant.name);
  });
  std::ranges::for_each(variants, check_preload);
  return variants;
}

}  // namespace bench
