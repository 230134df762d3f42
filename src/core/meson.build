core_sources = []
subdir('base')
subdir('io')
subdir('tensor')
subdir('expr')
subdir('dump')
subdir('readers')
subdir('analysis')
subdir('launch')
subdir('live')

core_dependencies = [
  dependency('threads'),
  dependency('libcjson'),
  dependency('libdeflate'),
  dependency('libpcre2-8'),
  dependency('libprotobuf-c'),
  dependency('libxxhash'),
  dependency('libzip'),
  dependency('libzstd'),
  dependency('mpack'),
  dependency('zlib'),
  cc.find_library('dl', required: false),
  cc.find_library('m', required: false),
]

core = declare_dependency(
  sources: generated[1],
  link_with: static_library('core', core_sources,
    include_directories: includes,
    dependencies: core_dependencies,
    link_whole: [kernels, gguf_decoders],
  ),
  include_directories: includes,
  dependencies: core_dependencies,
)
