core_sources += files(
  'checkpoint.c',
  'saved_model.c',
  'sorted_table.c',
)
