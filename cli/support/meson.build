directory_sources = [
  'files.cpp',
  'strings.cpp',
]
