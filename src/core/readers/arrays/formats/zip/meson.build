core_sources += files(
  'zip.c',
  'zip_rest.c',
  'zip_salvage.c',
)
