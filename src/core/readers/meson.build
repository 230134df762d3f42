core_sources += files(
  'open.c',
)
subdir('arrays')
subdir('protobuf')
subdir('tensorflow')
subdir('trace')
