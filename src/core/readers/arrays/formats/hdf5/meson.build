core_sources += files(
  'child.c',
  'chunked.c',
  'datasets.c',
  'hdf5.c',
  'library.c',
  'lzf.c',
)
