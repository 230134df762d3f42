ui_sources = files(
  'actions.c',
  'batch.c',
  'commands/eval.c',
  'commands/go_to.c',
  'commands/help.c',
  'commands/list_edges.c',
  'commands/list_tensors.c',
  'commands/node_info.c',
  'commands/operands.c',
  'commands/print_feed.c',
  'commands/print_tensor.c',
  'commands/run.c',
  'commands/run_info.c',
  'commands/runs.c',
  'commands/search.c',
  'commands/spot.c',
  'commands/table.c',
  'commands/tensor_list.c',
  'commands/values.c',
  'execute.c',
  'history.c',
  'options.c',
  'page.c',
  'parse.c',
  'settings.c',
  'store.c',
  'words.c',
)
ui = declare_dependency(
  link_with: static_library('ui', ui_sources,
    dependencies: format,
    c_args: '-DTD_VERSION="@0@"'.format(meson.project_version()),
  ),
  dependencies: format,
)

screen_sources = files(
  'curses/screen.c',
)
screen = static_library('screen', screen_sources, dependencies: [ui, dependency('ncursesw')])
