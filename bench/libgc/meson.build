probe = shared_library('probe', 'probe.c', dependencies: [threads, dependency('bdw-gc')])
alias_target('libgc-benchmarks', probe, libgc, libgcmalloc)
