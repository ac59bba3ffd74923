# Each list is one translation unit, so file-local names are unique within it.
unit_test_lists = {
  # These also run under the sanitizers.
  'sanitized': [
    'gc/cycle_test.cpp',
    'gc/marker_test.cpp',
    'heap/heap_test.cpp',
    'heap/page_heap_test.cpp',
    'platform/pointer_filter_test.cpp',
    'platform/seccomp_test.cpp',
  ],
  'plain': [
    'gc/policy/leak_site_policy_test.cpp',
    'gc/policy/pacer_test.cpp',
    'gc/random_mutator_test.cpp',
    'platform/process_memory_test.cpp',
    'platform/syscall_site_test.cpp',
    'roots/roots_test.cpp',
    'roots/thread_suspender_test.cpp',
  ],
}
unit_test_units = {}
foreach name, sources : unit_test_lists
  unit_test_units += {name: configure_file(input: unity_template, output: name + '.cpp',
    configuration: {'INCLUDES': '#include "' + '"\n#include "'.join(sources) + '"'})}
endforeach

unit_tests = executable('unit-tests', unit_test_units['sanitized'], unit_test_units['plain'],
  dependencies: [layers_dependency, gtest],
  cpp_args: '-Wno-missing-field-initializers',
  link_args: '-Wl,-z,now',
  override_options: ['optimization=1'])
test('unit', unit_tests, suite: 'unit', timeout: 300)

sanitize = ['-fsanitize=thread,undefined', '-fno-sanitize-recover=all', '-fno-sanitize=vptr']
sanitized_layers = static_library('sanitized-layers', layer_sources, jemalloc_private,
  include_directories: lib_includes,
  cpp_args: runtime_args + sanitize,
  cpp_pch: '../../lib/pch/standard_library.hpp',
  override_options: ['optimization=1'])
sanitized_tests = executable('sanitized-tests', unit_test_units['sanitized'],
  include_directories: lib_includes,
  cpp_args: sanitize + ['-Wno-missing-field-initializers'],
  link_args: sanitize + ['-Wl,-z,now'],
  link_with: sanitized_layers,
  dependencies: [threads, gtest],
  override_options: ['optimization=0'])
test('sanitized', sanitized_tests, env: {'TSAN_OPTIONS': 'halt_on_error=1'}, suite: 'unit', timeout: 300)
