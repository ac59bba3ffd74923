directory_sources = [
  'central_free_list.cpp',
  'heap.cpp',
  'large_object_space.cpp',
  'metadata_allocator.cpp',
  'page_heap.cpp',
  'page_map.cpp',
  'page_mapper.cpp',
  'scavenger.cpp',
  'span_allocator.cpp',
  'sweeper.cpp',
  'thread_cache_registry.cpp',
]
