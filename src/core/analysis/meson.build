core_sources += files(
  'binning.c',
  'compare.c',
  'dataflow.c',
  'diff.c',
  'filter.c',
  'source_map.c',
  'trend.c',
)
subdir('diagnosis')
