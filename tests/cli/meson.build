cli_test_environment = {
  'GCMALLOC': gcmalloc_cli.full_path(),
  'MEMCHECK': gcmalloc_memcheck.full_path(),
  'FIXTURES': meson.current_source_dir() / 'fixtures',
  'BINDIR': get_option('prefix') / get_option('bindir'),
  'LIBDIR': get_option('prefix') / get_option('libdir'),
  'MAN_PAGE': meson.project_source_root() / 'man/gcmalloc.1',
}
cli_test_programs = [gcmalloc_cli, gcmalloc_memcheck, libgcmalloc]

foreach variable, name : {'PLUGIN_A': 'first', 'PLUGIN_B': 'other'}
  plugin = shared_module('plugin-' + name, 'programs/plugin.cpp',
    cpp_args: ['-g', '-O2', '-DPLUGIN_NAMESPACE=' + name], link_args: '-Wl,--build-id')
  cli_test_environment += {variable: plugin.full_path()}
  cli_test_programs += plugin
endforeach

static_program = executable('static-program', 'programs/static.c', link_args: '-static')
cli_test_environment += {'STATIC_PROGRAM': static_program.full_path()}
cli_test_programs += static_program

# At -O1 no call becomes a jump, so each function shows in its stacks.
leaker = executable('leaker', 'programs/leaker.cpp',
  dependencies: threads, override_options: ['optimization=1', 'debug=true'])
cli_test_environment += {'LEAKER': leaker.full_path()}
cli_test_programs += leaker

collected = executable('collected', 'programs/collected.c', c_args: ['-fno-builtin', '-g'], dependencies: threads)
cli_test_environment += {'COLLECTED': collected.full_path()}
cli_test_programs += collected

foreach variable, program : {
  'CYCLES_O0': executable('cycles-O0', 'programs/cycles.cpp', dependencies: threads,
    link_args: '-Wl,--build-id', override_options: ['optimization=0', 'debug=true']),
  'CYCLES_O2': executable('cycles-O2', 'programs/cycles.cpp', dependencies: threads,
    cpp_args: '-DEDITED', link_args: '-Wl,--build-id',
    override_options: ['optimization=2', 'debug=true']),
  'REGISTRY_LIBRARY': shared_module('registry', 'programs/registry.cpp', cpp_args: '-fno-builtin'),
  'ANNOTATED': executable('annotated', 'programs/annotated.c', c_args: '-fno-builtin',
    export_dynamic: true),
  'HIDER': executable('hider', 'programs/hider.c', c_args: ['-fno-builtin', '-g']),
  'OWN_MALLOC': executable('own-malloc', 'programs/own_malloc.c', c_args: '-fno-builtin'),
  'WRAPPED_MALLOC': executable('wrapped-malloc', 'programs/own_malloc.c',
    c_args: ['-fno-builtin', '-DFORWARDS']),
}
  cli_test_environment += {variable: program.full_path()}
  cli_test_programs += program
endforeach

leak_test_sources = [
  'comparison_test.cpp',
  'function_names_test.cpp',
  'html_test.cpp',
  'json_test.cpp',
  'leak_check_test.cpp',
  'memcheck_test.cpp',
  'profiler/classifier_test.cpp',
  'profiler/stack_table_test.cpp',
  'profiler/unwinder_test.cpp',
  'snapshot_test.cpp',
  'support.cpp',
  'suppressions_test.cpp',
  'text_test.cpp',
]
command_test_sources = [
  'check_test.cpp',
  'operations_test.cpp',
  'options_test.cpp',
  'run_test.cpp',
]
cli_test_units = []
foreach name, sources : {'leak_tests': leak_test_sources, 'command_tests': command_test_sources}
  cli_test_units += configure_file(input: unity_template, output: name + '.cpp',
    configuration: {'INCLUDES': '#include "' + '"\n#include "'.join(sources) + '"'})
endforeach

# Unoptimised, since the tests' own code takes far longer to compile than to run.
cli_tests = executable('cli-tests', cli_test_units,
  link_args: ['-static-libstdc++', '-static-libgcc'],
  dependencies: [cli_dependency, layers_dependency, gtest, dependency('gmock')],
  override_options: ['optimization=0'])

test('cli', cli_tests, env: cli_test_environment, depends: cli_test_programs, timeout: 300)
