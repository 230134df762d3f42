core_sources += files(
  'datums.c',
  'events.c',
  'graphs.c',
  'modes.c',
  'reader.c',
  'records.c',
  'review.c',
  'runs.c',
  'scan.c',
  'sets.c',
  'sources.c',
  'steps.c',
)
