core_sources += files(
  'torch.c',
  'torch_distributed.c',
  'torch_export.c',
)
