api_modes = {
  'default': '',
  'verified': 'reserve=0:verify=1',
  'stressed': 'stress=4M:verify=1',
  'stopped': 'concurrent=0:verify=1',
}

api_test_sources = ['blocks_test.cpp', 'control_test.cpp', 'finalizers_test.cpp', 'handles_test.cpp']
api_test_unit = configure_file(input: unity_template, output: 'api_tests.cpp',
  configuration: {'INCLUDES': '#include "' + '"\n#include "'.join(api_test_sources) + '"'})

# The compiler must not remove an allocation that only the collector would notice.
api_tests = {
  'api': executable('api-tests', api_test_unit, cpp_args: '-fno-builtin',
    dependencies: [gcmalloc_dep, gtest], override_options: ['optimization=1']),
  'libgc': executable('libgc-tests', 'libgc_test.cpp',
    cpp_args: ['-fno-builtin', '-DGC_NEW_ABORTS_ON_OOM'],
    link_with: libgc, dependencies: [gcmalloc_dep, gtest], override_options: ['optimization=1']),
}

foreach name, program : api_tests
  foreach mode, options : api_modes
    test(name + '.' + mode, program,
      env: {'GCMALLOC_OPTIONS': options}, protocol: 'gtest', suite: 'api', timeout: 300)
  endforeach
endforeach

foreach program : ['guile', 'nix', 'ecl']
  test('libgc.' + program, find_program('libgc_programs'), args: [gcmalloc_cli, program],
    depends: [libgcmalloc, libgc], suite: 'api', timeout: 300)
endforeach
