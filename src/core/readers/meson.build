core_sources += files(
  'graph_file.c',
  'readers.c',
  'tf1/event.c',
  'tf1/names.c',
  'tf1/review.c',
  'tf1/side_files.c',
  'tf1/tf1.c',
  'tf1/walk.c',
)
subdir('arrays')
subdir('tf2')
