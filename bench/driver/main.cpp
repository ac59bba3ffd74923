// gcmalloc-bench: runs workloads on gcmalloc and its peers, and compares them.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <exception>
#include <fstream>
#include <print>
#include <stdexcept>
#include <string>
#include <vector>

#include "driver/measure.hpp"
#include "driver/reports.hpp"
#include "paths.hpp"

namespace bench {
namespace {

struct Options {
  std::vector<std::string> workloads{"core"};
  std::vector<std::string> allocators = variant_names();
  int repeat = 3;
  int timeout_seconds = 300;
  std::string library = GCMALLOC_LIBRARY;
  std::string json_file;
  std::string svg_file;
};

void declare(CLI::App& app, Options& options) {
  app.add_option("workloads", options.workloads,
                 "Workloads, or the sets core, wide, memory and all")
      ->capture_default_str();
  app.add_option("--allocators", options.allocators, "Comma-separated; all by default")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::IsMember(variant_names()));
  app.add_option("--repeat", options.repeat, "Runs behind each median")
      ->check(CLI::Range(1, 1000))
      ->capture_default_str();
  app.add_option("--timeout", options.timeout_seconds, "Seconds after which a run fails")
      ->check(CLI::Range(1, 86400))
      ->capture_default_str();
  app.add_option("--library", options.library, "The libgcmalloc.so to measure, if not this build's")
      ->check(CLI::ExistingFile);
  app.add_option("--json", options.json_file, "Write every sample to this file");
  app.add_option("--svg", options.svg_file, "Write a chart of worst stalls to this file");
  app.footer(
      "gcmalloc-nofree, gcmalloc-stopped and boehm never call free. GCMALLOC_OPTIONS is passed "
      "on,\n"
      "and gcmalloc-stopped adds concurrent=0.");
}

void write_file(const std::string& path, const std::string& content) {
  if (!(std::ofstream(path) << content << std::flush)) {
    throw std::runtime_error("cannot write " + path);
  }
}

int compare(const Options& options) {
  const auto workloads = select_workloads(options.workloads);
  const auto variants = select_variants(options.allocators, options.library);
  std::vector<Result> results;
  results.reserve(workloads.size());
  for (const CatalogEntry& workload : workloads) {
    results.push_back(
        measure(workload, variants, options.repeat, std::chrono::seconds(options.timeout_seconds)));
  }
  std::print("{}", render_markdown(results));
  if (!options.json_file.empty()) write_file(options.json_file, render_json(results));
  if (!options.svg_file.empty()) write_file(options.svg_file, render_svg(results));
  return std::ranges::any_of(results, &Result::failed) ? 1 : 0;
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) try {
  CLI::App app("Runs workloads on gcmalloc, Boehm, mimalloc, jemalloc and glibc.",
               "gcmalloc-bench");
  bench::Options options;
  bench::declare(app, options);
  CLI11_PARSE(app, argc, argv);
  return bench::compare(options);
} catch (const std::exception& error) {
  std::fprintf(stderr, "gcmalloc-bench: %s\n", error.what());
  return 1;
}
