core_sources += files(
  'bytes.c',
  'folder.c',
  'inflate.c',
  'output.c',
)
