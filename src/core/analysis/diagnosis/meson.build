core_sources += files(
  'causes.c',
  'census.c',
  'diagnosis.c',
  'evidence.c',
  'forward.c',
  'origins.c',
  'precedence.c',
  'propagation.c',
  'variables.c',
)
