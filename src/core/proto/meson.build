generated = custom_target('graph.pb-c',
  input: 'graph.proto',
  output: ['graph.pb-c.c', 'graph.pb-c.h'],
  command: [find_program('protoc-c', 'protoc'), '-I@CURRENT_SOURCE_DIR@', '--c_out=@OUTDIR@', '@INPUT@'],
)
core_sources += [generated, files('graph_def.c', 'sequence.c', 'tensor_proto.c', 'wire.c')]
