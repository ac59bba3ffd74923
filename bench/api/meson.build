# Each program is built for gcmalloc and, from the same source, for Boehm's collector.
boehm = declare_dependency(
  include_directories: 'boehm', dependencies: [threads, dependency('bdw-gc')])

api_benchmarks = []
foreach name, collector : {'gcmalloc': gcmalloc_dep, 'boehm': boehm}
  api_benchmarks += [
    executable('calls-' + name, 'calls.cpp', name + '_calls.cpp', dependencies: collector),
    executable('frames-' + name, '../../examples/frame_loop.cpp', dependencies: collector),
  ]
endforeach
api_benchmarks += executable('sparse-handles', 'sparse_handles.cpp', '../harness/usage.cpp',
  include_directories: '..', dependencies: gcmalloc_dep)
alias_target('api-benchmarks', api_benchmarks)
