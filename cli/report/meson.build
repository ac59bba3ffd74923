directory_sources = [
  'comparison.cpp',
  'function_names.cpp',
  'json_reader.cpp',
  'json_writer.cpp',
  'report.cpp',
  'site_pairing.cpp',
  'stack_folding.cpp',
  'suppression_parser.cpp',
  'suppression_writer.cpp',
  'suppressions.cpp',
]
