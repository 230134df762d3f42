recorder_startup = files('sitecustomize.py')
recorder_package = files(
  'tensordbg/__init__.py',
  'tensordbg/api.py',
  'tensordbg/datum.py',
  'tensordbg/evidence.py',
  'tensordbg/files.py',
  'tensordbg/format.py',
  'tensordbg/imports.py',
  'tensordbg/jax/__init__.py',
  'tensordbg/jax/arrays.py',
  'tensordbg/jax/calls.py',
  'tensordbg/jax/compiled.py',
  'tensordbg/jax/eager.py',
  'tensordbg/jax/ops.py',
  'tensordbg/jax/places.py',
  'tensordbg/jax/recorder.py',
  'tensordbg/jax/replay.py',
  'tensordbg/jax/values.py',
  'tensordbg/live/__init__.py',
  'tensordbg/live/channel.py',
  'tensordbg/live/jax.py',
  'tensordbg/live/link.py',
  'tensordbg/live/memory.py',
  'tensordbg/live/news.py',
  'tensordbg/live/pytorch.py',
  'tensordbg/live/requests.py',
  'tensordbg/native.py',
  'tensordbg/options.py',
  'tensordbg/parcel.py',
  'tensordbg/provenance.py',
  'tensordbg/py.typed',
  'tensordbg/pytorch/__init__.py',
  'tensordbg/pytorch/backward.py',
  'tensordbg/pytorch/calls.py',
  'tensordbg/pytorch/collectives.py',
  'tensordbg/pytorch/deferred.py',
  'tensordbg/pytorch/device.py',
  'tensordbg/pytorch/loader.py',
  'tensordbg/pytorch/mode.py',
  'tensordbg/pytorch/modules.py',
  'tensordbg/pytorch/observe.py',
  'tensordbg/pytorch/ops.py',
  'tensordbg/pytorch/places.py',
  'tensordbg/pytorch/quick.py',
  'tensordbg/pytorch/recorder.py',
  'tensordbg/pytorch/routine.py',
  'tensordbg/pytorch/steps.py',
  'tensordbg/pytorch/tensors.py',
  'tensordbg/pytorch/watch.py',
  'tensordbg/pytorch/watched.py',
  'tensordbg/pytorch/writers.py',
  'tensordbg/recorder.py',
  'tensordbg/segments.py',
  'tensordbg/sites.py',
  'tensordbg/startup.py',
  'tensordbg/trace.py',
)

package_dir = ''
if get_option('python_package')
  python = import('python').find_installation(pure: false)
  package_dir = python.get_install_dir(subdir: 'tensordbg')
  install_subdir('tensordbg', install_dir: python.get_install_dir(), exclude_directories: [
    '__pycache__', 'jax/__pycache__', 'live/__pycache__', 'pytorch/__pycache__',
  ])
endif

# Any Python loads it, so it is built without sanitizers, and from the kernels' sources rather than their library.
recorder_sources = files('native/lanes.c', 'native/summary.c')
recorder_library = shared_module('summary', recorder_sources, kernel_sources, '../core/tensor/dtype.c',
  include_directories: includes,
  c_args: ['-fno-trapping-math', '-ffunction-sections'],
  link_args: ['-Wl,--gc-sections', get_option('portable') ? ['-nostdlib', '-lgcc'] : '-lm'],
  install: get_option('python_package'),
  install_dir: package_dir,
  gnu_symbol_visibility: 'hidden',
  override_options: ['optimization=3', 'b_sanitize=none'],
)
