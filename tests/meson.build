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

subdir('unit')
subdir('commands')
subdir('arrays')
subdir('expr')
subdir('tf2')
subdir('fuzz')
subdir('terminal')
subdir('recorder')
