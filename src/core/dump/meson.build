core_sources += files(
  'datum.c',
  'datum_stats.c',
  'dump.c',
  'graph.c',
  'indexing.c',
  'names.c',
  'op.c',
  'problems.c',
  'runs.c',
  'stacks.c',
  'timeline.c',
  'timeline_order.c',
)
