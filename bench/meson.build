# Compiled once for both programs. Link-time optimisation would see through harness/heap.hpp.
workloads = static_library('workloads',
  'harness/main.cpp',
  'harness/stalls.cpp',
  'harness/threads.cpp',
  'harness/usage.cpp',
  'workloads/trees.cpp',
  'workloads/documents.cpp',
  'workloads/handoff.cpp',
  'workloads/cache.cpp',
  'workloads/containers.cpp',
  'workloads/calloc.cpp',
  'workloads/aligned.cpp',
  'workloads/realloc.cpp',
  'workloads/large_blocks.cpp',
  'workloads/list.cpp',
  'workloads/pointer_array.cpp',
  'workloads/strings.cpp',
  'workloads/graph.cpp',
  'workloads/threads.cpp',
  'workloads/live_heap.cpp',
  'workloads/startup.cpp',
  'workloads/sparse.cpp',
  'workloads/drift.cpp',
  override_options: ['b_lto=false'])

workload = executable('workload', 'harness/heap_malloc.cpp',
  link_whole: workloads, dependencies: threads, pie: true)
# Programs that never free link the library, which tells it to expect garbage.
linked_workload = executable('workload-linked', 'harness/heap_malloc.cpp',
  link_whole: workloads, link_with: libgcmalloc, dependencies: threads, pie: true)
boehm_workload = executable('workload-boehm', 'harness/heap_boehm.cpp',
  link_whole: workloads, dependencies: [threads, dependency('bdw-gc')], pie: true)

bench_paths = configuration_data()
bench_paths.set_quoted('WORKLOAD_PROGRAM', workload.full_path())
bench_paths.set_quoted('LINKED_WORKLOAD_PROGRAM', linked_workload.full_path())
bench_paths.set_quoted('BOEHM_WORKLOAD_PROGRAM', boehm_workload.full_path())
bench_paths.set_quoted('GCMALLOC_LIBRARY', libgcmalloc.full_path())
foreach peer : ['mimalloc', 'jemalloc']
  cc.find_library(peer)
  peer_path = run_command(cc.cmd_array(), '-print-file-name=lib@0@.so'.format(peer), check: true)
  bench_paths.set_quoted(peer.to_upper() + '_LIBRARY', peer_path.stdout().strip())
endforeach

# One translation unit. The workloads are not, since that would change what is inlined in them.
driver_sources = [
  'driver/catalog.cpp',
  'driver/main.cpp',
  'driver/measure.cpp',
  'driver/process.cpp',
  'driver/report_json.cpp',
  'driver/report_markdown.cpp',
  'driver/report_svg.cpp',
  'driver/results.cpp',
  'driver/variants.cpp',
]
driver_unit = configure_file(input: unity_template, output: 'driver.cpp',
  configuration: {'INCLUDES': '#include "' + '"\n#include "'.join(driver_sources) + '"'})
executable('gcmalloc-bench', driver_unit,
  configure_file(output: 'paths.hpp', configuration: bench_paths),
  dependencies: [dependency('CLI11'), dependency('nlohmann_json')],
  override_options: ['optimization=1'])  # The driver only waits; this builds faster.

fixed_cost = executable('fixed-cost', 'fixed_cost.c', include_directories: public_includes,
  dependencies: threads)
run_target('bench-roots', command: fixed_cost, env: {'LD_PRELOAD': libgcmalloc.full_path()},
  depends: libgcmalloc)

many_stacks = executable('many-stacks', 'many_stacks.c')
run_target('bench-leaks',
  command: [find_program('leak_hunters'), gcmalloc_cli, many_stacks], depends: libgcmalloc)
