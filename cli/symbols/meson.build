directory_sources = [
  'build_report.cpp',
  'debug_info.cpp',
  'frame_table.cpp',
  'module_symbols.cpp',
  'sanitizer_suppressions.cpp',
  'snapshot.cpp',
  'source_lines.cpp',
]
