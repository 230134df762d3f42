core_sources += files(
  'bytes.c',
  'checksum.c',
  'decoded_bytes.c',
  'folder.c',
  'folder_tree.c',
  'inflate.c',
  'latin1.c',
  'output.c',
  'zstd.c',
)
