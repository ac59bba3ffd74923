directory_sources = [
  'html.cpp',
  'loss_records.cpp',
  'loss_records_xml.cpp',
  'pprof.cpp',
  'publish.cpp',
  'text.cpp',
  'text_writer.cpp',
]
