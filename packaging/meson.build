# The ways in which other projects find the library.

# A program that never calls malloc itself still wants ours, whatever --as-needed thinks.
keep_library = '-Wl,--push-state,--no-as-needed,@0@,--pop-state'

gcmalloc_dep = declare_dependency(
  include_directories: public_includes,
  link_with: libgcmalloc,
  link_args: keep_library.format(libgcmalloc.full_path()))
meson.override_dependency('gcmalloc', gcmalloc_dep)

install_headers('../include/gcmalloc.h', '../include/gcmalloc.hpp')

import('pkgconfig').generate(
  name: 'gcmalloc',
  description: 'A malloc that collects garbage',
  libraries: ['-L${libdir}', keep_library.format('-lgcmalloc'), '-lgcmalloc'])

cmake_values = {
  'VERSION': meson.project_version(),
  'ABI_VERSION': abi_version,
  'LIBDIR': get_option('prefix') / get_option('libdir'),
  'INCLUDEDIR': get_option('prefix') / get_option('includedir'),
}
foreach name : ['gcmalloc-config.cmake', 'gcmalloc-config-version.cmake']
  configure_file(input: name + '.in', output: name, configuration: cmake_values,
    install_dir: get_option('libdir') / 'cmake' / 'gcmalloc')
endforeach

# Each function in the header gets a page that leads to gcmalloc.3.
install_man('../man/gcmalloc.3')
foreach line : import('fs').read('../include/gcmalloc.h').split('\n')
  if line.startswith('GCM_')
    configure_file(input: 'alias.3', output: line.split('(')[0].split()[-1] + '.3', copy: true,
      install_dir: get_option('mandir') / 'man3')
  endif
endforeach
