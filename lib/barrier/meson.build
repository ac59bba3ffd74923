directory_sources = [
  'dirty_page_tracker.cpp',
  'remembered_set.cpp',
]
