directory_sources = [
  'check.cpp',
  'diff.cpp',
  'flags.cpp',
  'leaks.cpp',
  'main.cpp',
  'memcheck.cpp',
  'render.cpp',
  'report.cpp',
  'run.cpp',
  'stats.cpp',
]
