directory_sources = [
  'environment.cpp',
  'executable.cpp',
  'launch.cpp',
  'sanitizer.cpp',
]
