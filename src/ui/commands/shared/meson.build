ui_sources += files(
  'name_filter.c',
  'operands.c',
  'other_dump.c',
  'page_position.c',
  'relist.c',
  'setting_change.c',
  'tensor_list.c',
  'tensor_page.c',
)
