core_sources += files(
  'compare.c',
  'conclusion.c',
  'diff.c',
  'families.c',
  'l2_error.c',
  'layers.c',
  'measure.c',
  'noise.c',
  'pair_graph.c',
  'pairing.c',
  'pairing_file.c',
  'transform.c',
)
subdir('align')
subdir('ops')
