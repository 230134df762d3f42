core_sources += files(
  'blocks.c',
  'chunks.c',
  'dtype.c',
  'find.c',
  'layout.c',
  'npy_write.c',
  'pieces.c',
  'read_ahead.c',
  'shape.c',
  'slice.c',
  'source.c',
  'stats.c',
  'strided_read.c',
  'tensor.c',
)
subdir('kernels')
