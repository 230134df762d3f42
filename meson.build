project('tensordbg', 'c',
  version: '0.1.0',
  license: 'Apache-2.0',
  meson_version: '>= 0.61',
  default_options: ['c_std=gnu17', 'warning_level=2', 'buildtype=debugoptimized'],
)

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-D_FILE_OFFSET_BITS=64',
  '-ffp-contract=off',               # every kernel must round alike
  '-Wshadow',
  '-Wno-unused-parameter',           # callbacks have fixed signatures
  '-Wno-missing-field-initializers', # zero is the default throughout
  language: 'c',
)

subdir('src')

# A wheel's data lands in the root of the environment.
datadir = get_option('python_package') ? get_option('datadir') / 'share' : get_option('datadir')
mandir = get_option('python_package') ? datadir / 'man' : get_option('mandir')

demos_path = get_option('prefix') / datadir / 'tensordbg'
tensordbg = executable('tensordbg', 'src/ui/main.c', embedded_recorder,
  c_args: '-DTD_DEMOS_PATH="@0@"'.format(demos_path),
  dependencies: ui,
  link_with: screen,
  install: true,
)

foreach demo : ['demo', 'pytorch-demo']
  install_subdir('data' / demo, install_dir: datadir / 'tensordbg')
  # The program looks for them beside itself first.
  run_command('ln', '-sfn', meson.current_source_dir() / 'data' / demo, meson.current_build_dir() / demo, check: true)
endforeach

subdir('src/ui/manual')
subdir('tests')
