ui_sources += files(
  'conclusion_text.c',
  'diff.c',
  'doubts.c',
  'error_plot.c',
  'json.c',
  'pair_text.c',
  'text.c',
)
