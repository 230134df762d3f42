core_sources += files(
  'by_inputs.c',
  'call_keys.c',
  'call_sites.c',
  'forks.c',
  'sequence.c',
)
