includes = include_directories('.')

subdir('core')

# The program carries the recorder, so that `record` needs nothing installed in the user's Python.
recorder_files = []
if import('fs').exists('recorder/meson.build')
  subdir('recorder')
  carried_library = get_option('recorder_library') == '' ? recorder_library : files(get_option('recorder_library'))
  recorder_files = [carried_library, recorder_startup, recorder_package]
endif
embedded_recorder = custom_target(input: recorder_files, output: 'embedded_recorder.c', capture: true,
  command: [find_program('../scripts/embed'), recorder_files.length() > 0 ? '@INPUT@' : []],
)

subdir('format')
subdir('ui')
