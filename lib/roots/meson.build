directory_sources = [
  'io_queues.cpp',
  'kernel_roots.cpp',
  'mapping_roots.cpp',
  'page_attributes.cpp',
  'request_decoder.cpp',
  'request_table.cpp',
  'root_ranges.cpp',
  'roots.cpp',
  'shared_mappings.cpp',
  'thread_stacks.cpp',
  'thread_suspender.cpp',
]
