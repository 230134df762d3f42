core_sources += files(
  'checkpoint_extras.c',
  'checkpoint_walk.c',
  'legacy_layout.c',
  'pickle.c',
  'pickle_text.c',
  'pickle_values.c',
  'plain_pickle.c',
  'rebuild.c',
  'rebuild_numpy.c',
  'rebuild_sparse.c',
  'rebuild_torch.c',
  'sparse.c',
)
