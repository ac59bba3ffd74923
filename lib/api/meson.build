directory_sources = [
  'adapter_interface.cpp',
  'allocation.cpp',
  'collection.cpp',
  'finalizers.cpp',
  'handles.cpp',
  'leak_check.cpp',
  'load_order.cpp',
  'roots.cpp',
  'weak.cpp',
]
