core_sources = files(
  'arrange.c',
  'base/alloc.c',
  'base/buffer.c',
  'base/error.c',
  'base/folder.c',
  'base/map.c',
  'base/output.c',
  'base/pattern.c',
  'base/pile.c',
  'base/sort.c',
  'base/text.c',
  'bytes.c',
  'cpu.c',
  'datum.c',
  'dtype.c',
  'dump.c',
  'gather.c',
  'graph.c',
  'inflate.c',
  'job.c',
  'lookup.c',
  'problems.c',
  'relay.c',
  'scan.c',
  'seek.c',
  'shape.c',
  'slice.c',
  'source.c',
  'stats.c',
  'survey.c',
  'sweep.c',
  'tensor.c',
  'timeline.c',
)
subdir('analysis')
subdir('expr')
subdir('proto')
subdir('readers')

core_dependencies = [
  dependency('threads'),
  dependency('libcjson'),
  dependency('libpcre2-8'),
  dependency('libprotobuf-c'),
  dependency('libzip'),
  dependency('zlib'),
  cc.find_library('m', required: false),
]

# The kernels are worth full vectorisation in every build.
kernels = static_library('kernels', 'kernels/arm.c', 'kernels/avx2.c', 'kernels/kernels.c', 'kernels/portable.c',
  include_directories: includes,
  c_args: '-fno-trapping-math',
  override_options: 'optimization=3',
)
core = declare_dependency(
  sources: generated[1],
  link_with: static_library('core', core_sources,
    include_directories: includes,
    dependencies: core_dependencies,
    link_whole: kernels,
  ),
  include_directories: includes,
  dependencies: core_dependencies,
)
