ui_sources += files(
  'diff.c',
  'text.c',
)
