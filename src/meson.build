includes = include_directories('.')

subdir('core')

# The program carries the recorder, so that `record` needs nothing installed in the user's Python.
subdir('recorder')
embedded_recorder = custom_target(
  input: [recorder_library, recorder_startup, recorder_package],
  output: 'embedded_recorder.c',
  command: [find_program('../scripts/embed'), '@INPUT@'],
  capture: true,
)

subdir('format')
subdir('ui')
