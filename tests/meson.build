cmocka = dependency('cmocka', required: get_option('tests'))
if not cmocka.found()
  subdir_done()
endif

# Gives a unit test the core, cmocka, the headers of support/, and FIXTURES as the path of fixtures/.
support = declare_dependency(
  link_with: static_library('support', 'support/support.c', 'support/samples.c', dependencies: [core, cmocka]),
  include_directories: '.',
  compile_args: '-DFIXTURES="@0@"'.format(meson.current_source_dir() / 'fixtures'),
  dependencies: [core, cmocka],
)

command_env = {
  'TENSORDBG': tensordbg.full_path(),
  'TENSORDBG_SANITIZERS': '@0@'.format(get_option('b_sanitize')),
  'PYTHONDONTWRITEBYTECODE': '1',
}

# Tests start in this order. The slow ones go first, so that the quick ones keep every core busy to the end.
subdir('recorder')
subdir('commands')
subdir('terminal')
subdir('unit')
subdir('arrays')
subdir('expr')
subdir('tf2')
subdir('fuzz')
