directory_sources = [
  'allocator.cpp',
  'exit_reports.cpp',
  'finalizer_runner.cpp',
  'fork.cpp',
  'kept_libraries.cpp',
  'options.cpp',
  'program_calls.cpp',
  'request_handler.cpp',
  'runtime.cpp',
  'statistics_json.cpp',
]
