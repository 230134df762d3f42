core_sources += files(
  'json.c',
  'npy.c',
  'npz.c',
  'pickle.c',
  'pickle_values.c',
  'safetensors.c',
  'torch.c',
  'torch_tensor.c',
  'torch_walk.c',
  'zip.c',
  'zip_salvage.c',
)
