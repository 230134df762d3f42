core_sources += files(
  'event.c',
  'index_folder.c',
  'names.c',
  'side_files.c',
  'tf1.c',
  'warnings.c',
)
