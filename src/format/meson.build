format_sources = files(
  'attributes.c',
  'cells.c',
  'decimal.c',
  'json.c',
  'labels.c',
  'line.c',
  'listing.c',
  'locate.c',
  'numbers.c',
  'outline.c',
  'rich_text.c',
  'search.c',
  'table.c',
  'tensor_format.c',
  'tensor_rows.c',
  'tree.c',
  'tree_folding.c',
)
format = declare_dependency(
  link_with: static_library('format', format_sources, dependencies: core),
  dependencies: core,
)
