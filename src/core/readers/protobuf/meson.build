core_sources += files(
  'repeated_values.c',
  'wire.c',
)
