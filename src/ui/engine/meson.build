ui_sources += files(
  'answer.c',
  'bindings.c',
  'complete.c',
  'execute.c',
  'fuzzy.c',
  'history.c',
  'options.c',
  'page.c',
  'parse.c',
  'settings.c',
  'user_files.c',
  'words.c',
)
