core_sources += files(
  'attributes.c',
  'graph.c',
  'onnx.c',
  'tensor.c',
)
