directory_sources = [
  'leak_check.cpp',
  'memcheck.cpp',
  'process_client.cpp',
  'process_files.cpp',
  'process_tracker.cpp',
  'process_tree.cpp',
  'report_saver.cpp',
  'report_server.cpp',
  'statistics.cpp',
]
