generated = custom_target('graph.pb-c',
  input: 'graph.proto',
  output: ['graph.pb-c.c', 'graph.pb-c.h'],
  command: [find_program('protoc-c', 'protoc'), '-I@CURRENT_SOURCE_DIR@', '--c_out=@OUTDIR@', '@INPUT@'],
)
core_sources += generated
core_sources += files(
  'attributes.c',
  'graph_def.c',
  'graph_file.c',
  'ops.c',
  'tensor_proto.c',
  'text_graph.c',
)
subdir('v1')
subdir('v2')
