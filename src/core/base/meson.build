core_sources += files(
  'alloc.c',
  'buffer.c',
  'cpu.c',
  'error.c',
  'job.c',
  'map.c',
  'parallel.c',
  'pattern.c',
  'pipeline.c',
  'sort.c',
  'stable_array.c',
  'text.c',
)
