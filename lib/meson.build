# Debian's jemalloc, made private: no C++ operators, no constructor, and every symbol local or
# renamed.
jemalloc_archive = join_paths(
  dependency('jemalloc').get_variable(pkgconfig: 'libdir'), 'libjemalloc_pic.a')
jemalloc_whole = custom_target('jemalloc-whole',
  input: 'heap/jemalloc.ld',
  output: 'jemalloc-whole.o',
  command: [find_program('ld'), '-r', '-T', '@INPUT@', '-u', 'mallocx', jemalloc_archive, '-o', '@OUTPUT@'])
jemalloc_renamed = custom_target('jemalloc-renamed',
  input: [jemalloc_whole, 'heap/jemalloc.symbols'],
  output: 'jemalloc-renamed.o',
  command: [find_program('objcopy'), '--redefine-syms=@INPUT1@', '--wildcard',
            '--keep-global-symbol=gcm_je_*', '--remove-section=.init_array',
            '--remove-relocations=.init_array', '--strip-debug',
            '--rename-section=.tdata=gcm_je_thread_state', '@INPUT0@', '@OUTPUT@'])
# Its 2.6 KiB of TLS would exceed what the dynamic linker reserves for libraries under LD_AUDIT.
jemalloc_private = custom_target('jemalloc-private',
  input: jemalloc_renamed,
  output: 'jemalloc-private.o',
  command: [executable('remove-thread-local', 'platform/x86_64/remove_thread_local.c', native: true),
            '@INPUT@', '@OUTPUT@', 'gcm_je_thread_state_offset'])

# The library is loaded into programs with any C++ runtime or none, before any constructor.
# Unwind tables stay, since exceptions and cancellation pass through its frames.
runtime_args = [
  '-fno-exceptions', '-fno-rtti', '-fno-threadsafe-statics', '-fasynchronous-unwind-tables',
  '-ftls-model=initial-exec', '-fvisibility=hidden', '-fvisibility-inlines-hidden',
  '-fcf-protection=none', '-mpopcnt', '-ffunction-sections', '-fdata-sections',
  '-fno-math-errno', '-fno-gnu-unique', '-fno-plt', '-D_GLIBCXX_NO_ASSERTIONS', '-U_FORTIFY_SOURCE',
]

# Each layer includes only those before it. A directory is one translation unit: instantiating the
# standard library's templates once for each source would take four times as long.
unity_sources = {}
foreach directory : ['platform/x86_64', 'platform/linux', 'platform/glibc', 'heap', 'barrier',
                     'roots', 'references', 'gc', 'profiler', 'runtime', 'api']
  subdir(directory)
  includes = []
  foreach source : directory_sources
    includes += '#include "@0@"'.format(directory / source)
  endforeach
  unity_sources += {directory: configure_file(input: 'unity.cpp.in',
    output: directory.underscorify() + '.cpp', configuration: {'INCLUDES': '\n'.join(includes)})}
endforeach

# `api` is not in the archive, from which the linker would take nothing that only programs call.
layer_sources = files('platform/x86_64/context.S')
foreach directory, source : unity_sources
  if directory != 'api'
    layer_sources += source
  endif
endforeach

# Everything but the interposed symbols, so that tests can build a heap beside libc's.
layers = static_library('layers', layer_sources, jemalloc_private,
  include_directories: lib_includes, cpp_args: runtime_args, dependencies: threads, pic: true,
  cpp_pch: 'pch/standard_library.hpp')
layers_dependency = declare_dependency(
  link_with: layers, include_directories: lib_includes, dependencies: threads)
