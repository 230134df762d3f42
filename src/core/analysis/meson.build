core_sources += files(
  'binning.c',
  'dataflow.c',
  'drift.c',
  'filter.c',
  'neighbours.c',
  'overview.c',
  'source_map.c',
  'trend.c',
  'zero_lines.c',
  'unmatched.c',
)
subdir('audit')
subdir('diagnosis')
subdir('diff')
