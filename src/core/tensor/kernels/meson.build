kernel_sources = files(
  'arm.c',
  'avx2.c',
  'kernels.c',
  'portable.c',
)

# The kernels are worth full vectorisation in every build.
kernels = static_library('kernels', kernel_sources,
  include_directories: includes,
  c_args: '-fno-trapping-math',
  override_options: 'optimization=3',
)
