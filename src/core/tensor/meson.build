core_sources += files(
  'blocks.c',
  'chunks.c',
  'dtype.c',
  'find.c',
  'npy_write.c',
  'pieces.c',
  'shape.c',
  'slice.c',
  'source.c',
  'stats.c',
  'strided_read.c',
  'tensor.c',
)
subdir('kernels')
