core_sources += files(
  'array.c',
  'array_load.c',
  'arrays.c',
  'file_contents.c',
  'file_formats.c',
  'find_files.c',
  'index.c',
  'runs.c',
  'shards.c',
  'stored_file.c',
)
subdir('formats')
