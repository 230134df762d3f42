core_sources += files('gguf.c')

# Like the kernels, the decoders are worth full vectorisation in every build.
gguf_decoders = static_library('gguf_decoders', 'types.c',
  include_directories: includes,
  override_options: 'optimization=3',
)
