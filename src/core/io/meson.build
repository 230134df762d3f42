core_sources += files(
  'bytes.c',
  'checksum.c',
  'folder.c',
  'inflate.c',
  'latin1.c',
  'output.c',
)
