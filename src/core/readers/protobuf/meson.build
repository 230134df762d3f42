core_sources += files(
  'repeated_values.c',
  'text_tokens.c',
  'wire.c',
)
