cli_includes = [include_directories('.'), lib_includes]
cli_libraries = [
  dependency('libdw'),
  dependency('libelf'),
  dependency('pugixml', static: true, include_type: 'system'),
  dependency('zlib'),
  dependency('nlohmann_json', include_type: 'system'),
]

# Header-only, with no pkg-config file.
cxx.has_header('protozero/pbf_writer.hpp', required: true)

# As in lib/, a directory is one translation unit.
cli_units = {}
foreach directory : ['support', 'report', 'symbols', 'render', 'launch', 'watch', 'commands']
  subdir(directory)
  includes = []
  foreach source : directory_sources
    includes += '#include "@0@"'.format(directory / source)
  endforeach
  cli_units += {directory: configure_file(input: '../lib/unity.cpp.in',
    output: directory + '.cpp', configuration: {'INCLUDES': '\n'.join(includes)})}
endforeach

# Only the code whose running time grows with the size of a report is optimised.
cli_reports = static_library('gcmalloc-reports',
  cli_units['report'], cli_units['symbols'], cli_units['support'],
  include_directories: cli_includes,
  dependencies: cli_libraries,
  override_options: ['optimization=2'])
cli_core = static_library('gcmalloc-cli',
  cli_units['render'], cli_units['watch'], cli_units['launch'], '../lib/runtime/options.cpp',
  cpp_args: [
    '-DGCMALLOC_BINDIR="@0@"'.format(get_option('prefix') / get_option('bindir')),
    '-DGCMALLOC_LIBDIR="@0@"'.format(get_option('prefix') / get_option('libdir')),
  ],
  include_directories: cli_includes,
  dependencies: cli_libraries,
  override_options: ['optimization=0'])
cli_dependency = declare_dependency(
  link_with: [cli_core, cli_reports], include_directories: cli_includes, dependencies: cli_libraries)

cli_commands = static_library('gcmalloc-commands', cli_units['commands'],
  dependencies: [cli_dependency, dependency('CLI11', include_type: 'system')],
  override_options: ['optimization=0'])

# The linker keeps the first copy of each inline function, so the optimised objects come first.
# GCC 16's runtime is newer than that of the machines this is installed on.
gcmalloc_cli = executable('gcmalloc',
  objects: cli_reports.extract_all_objects(recursive: false),
  link_with: cli_commands,
  link_args: ['-static-libstdc++', '-static-libgcc'],
  install: true)

gcmalloc_memcheck = executable('gcmalloc-memcheck', 'memcheck_main.c', install: true)

install_man('../man/gcmalloc.1')
