ui_sources = files('batch.c', 'record.c')
subdir('engine')
subdir('commands')
ui = declare_dependency(
  link_with: static_library('ui', ui_sources,
    dependencies: format,
    c_args: '-DTD_VERSION="@0@"'.format(meson.project_version()),
  ),
  dependencies: format,
)

subdir('curses')
