project('gcmalloc', 'c', 'cpp',
  version: '0.1.0',
  meson_version: '>=1.0.1',
  default_options: ['buildtype=release', 'warning_level=2', 'b_ndebug=if-release'])

cc = meson.get_compiler('c')
cxx = meson.get_compiler('cpp')
foreach compiler : [cc, cxx]
  if compiler.get_id() != 'gcc' or compiler.version().version_compare('<16')
    error('gcmalloc needs GCC 16 or newer, but found @0@ @1@. Set CC and CXX.'.format(
      compiler.get_id(), compiler.version()))
  endif
endforeach
if host_machine.system() != 'linux' or host_machine.cpu_family() != 'x86_64'
  error('gcmalloc runs on x86-64 Linux only.')
endif

# Debian's meson does not know these two as values of c_std and cpp_std.
add_project_arguments('-std=gnu23', language: 'c')
add_project_arguments('-std=gnu++23', language: 'cpp')
add_project_arguments('-DGCMALLOC_VERSION="@0@"'.format(meson.project_version()), language: 'cpp')

if get_option('tests')
  add_project_arguments('-DGCM_ENABLE_DCHECKS', language: 'cpp')
endif

# A subproject gets its parent's build type, and debugging a program should not slow its malloc.
if meson.is_subproject() and get_option('optimization') in ['plain', '0', 'g']
  add_project_arguments('-O2', language: 'cpp')
endif

# Headers are included by layer: "heap/span.hpp".
lib_includes = include_directories('lib')
public_includes = include_directories('include')
unity_template = files('lib/unity.cpp.in')
abi_version = '0'
threads = dependency('threads')

subdir('lib')
subdir('interpose')
subdir('packaging')
subdir('boehm')
# A project that only links the library should not need what the command does.
if not meson.is_subproject()
  subdir('cli')
endif
if get_option('tests')
  subdir('tests')
  subdir('examples')
endif
if get_option('benchmarks')
  subdir('bench')
  subdir('bench/api')
  subdir('bench/libgc')
endif
