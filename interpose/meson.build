interpose_sources = files(
  'kernel_wrappers.cpp',
  'leak_endings.cpp',
  'leak_sanitizer.cpp',
  'libc_wrappers.cpp',
  'malloc.cpp',
  'operators.cpp',
)

# One translation unit, as each costs seconds to compile and to lint.
unity_includes = []
foreach source : [
  'dlopen.cpp',
  'jemalloc_api.cpp',
  'jemalloc_control.cpp',
  'lifecycle.cpp',
  'malloc_statistics.cpp',
  'process_wrappers.cpp',
  'standard_library.cpp',
  'tcmalloc_extension.cpp',
]
  unity_includes += '#include "@0@"'.format(source)
endforeach
interpose_sources += configure_file(input: unity_template, output: 'interpose.cpp',
  configuration: {'INCLUDES': '\n'.join(unity_includes)})

# The compiler must not turn our malloc into a call of itself.
# With _FILE_OFFSET_BITS the headers rename fstat and fcntl, and both names have to be defined.
interpose_args = runtime_args + ['-fno-builtin-malloc', '-fno-builtin-calloc', '-U_FILE_OFFSET_BITS']

# It needs only libc at load time; a few parts of libstdc++ and libgcc are linked in and hidden.
libgcmalloc = shared_library('gcmalloc', interpose_sources, unity_sources['api'],
  version: meson.project_version(),
  soversion: abi_version,
  include_directories: public_includes,
  cpp_args: interpose_args,
  cpp_pch: '../lib/pch/standard_library.hpp',
  dependencies: layers_dependency,
  link_args: ['-static-libstdc++', '-static-libgcc', '-Wl,--exclude-libs,ALL', '-Wl,--gc-sections',
              '-Wl,--hash-style=gnu', '-Wl,-z,now', '-Wl,-z,nodelete'],
  install: true)

libgcmalloc_archive = custom_target('libgcmalloc.a',
  input: [libgcmalloc.extract_all_objects(recursive: false), layers],
  output: 'libgcmalloc.a',
  command: [find_program('make-archive'), '@OUTPUT@', libgcmalloc, cxx.cmd_array(),
            '@INPUT@'],
  install_dir: get_option('libdir'),
  install: true)
