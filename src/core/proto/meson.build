core_sources += files('sequence.c', 'tensor_proto.c', 'wire.c')
