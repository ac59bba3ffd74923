adapter_sources = ['allocation.cpp', 'collection.cpp', 'finalization.cpp', 'kinds.cpp', 'roots.cpp',
                   'threads.cpp', 'tuning.cpp']
adapter_unit = configure_file(input: unity_template, output: 'adapter.cpp',
  configuration: {'INCLUDES': '#include "' + '"\n#include "'.join(adapter_sources) + '"'})

# As an auxiliary filter, it has the dynamic linker put libgcmalloc at its own position in the search
# order. A mere dependency would come after libc, whose malloc would then win.
libgc = shared_library('gc', adapter_unit,
  soversion: '1',
  include_directories: lib_includes,
  cpp_args: runtime_args,
  dependencies: [threads, gcmalloc_dep],
  link_args: ['-Wl,--auxiliary,libgcmalloc.so.' + abi_version, '-Wl,-z,now', '-Wl,-z,nodelete',
              '-Wl,-Bsymbolic-functions'],
  install_rpath: '$ORIGIN/..',
  install_dir: get_option('libdir') / 'gcmalloc',
  install: true)
