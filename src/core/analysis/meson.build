core_sources += files(
  'binning.c',
  'dataflow.c',
  'filter.c',
  'source_map.c',
  'trend.c',
)
subdir('diagnosis')
subdir('diff')
