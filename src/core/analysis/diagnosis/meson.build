core_sources += files(
  'causes.c',
  'diagnosis.c',
  'evidence.c',
  'origins.c',
  'propagation.c',
)
