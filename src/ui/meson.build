ui_sources = files('batch.c', 'debug.c', 'prompt.c', 'record.c')
subdir('engine')
subdir('commands')
subdir('commands/live')
libedit = dependency('libedit')
ui = declare_dependency(
  link_with: static_library('ui', ui_sources,
    dependencies: [format, libedit],
    c_args: '-DTD_VERSION="@0@"'.format(meson.project_version()),
  ),
  dependencies: format,
)

subdir('curses')
