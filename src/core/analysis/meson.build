core_sources += files(
  'blame.c',
  'causes.c',
  'compare.c',
  'diagnosis.c',
  'diff.c',
  'evidence.c',
  'filter.c',
  'flow.c',
  'pooling.c',
  'source_map.c',
  'spread.c',
  'trend.c',
)
