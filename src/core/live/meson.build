core_sources += files(
  'breakpoints.c',
  'control.c',
  'listener.c',
  'messages.c',
  'session.c',
  'values.c',
)
