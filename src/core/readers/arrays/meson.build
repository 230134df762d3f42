core_sources += files(
  'array.c',
  'arrays.c',
  'file_contents.c',
  'file_formats.c',
  'find_files.c',
  'index.c',
  'runs.c',
  'shards.c',
)
subdir('formats')
