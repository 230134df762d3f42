ui_sources += files(
  'break.c',
  'output.c',
  'resume.c',
  'stop_page.c',
  'stop_text.c',
)
