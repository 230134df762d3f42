core_sources += files(
  'audit.c',
  'findings.c',
  'totals.c',
  'value_profile.c',
)
