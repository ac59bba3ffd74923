directory_sources = [
  'finalizer_table.cpp',
  'layout_table.cpp',
  'link_table.cpp',
  'mark_callback_table.cpp',
  'pin_table.cpp',
  'reference_processor.cpp',
  'weak_table.cpp',
]
