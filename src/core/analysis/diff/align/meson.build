core_sources += files(
  'align.c',
  'axis_order.c',
  'by_order.c',
  'by_values.c',
  'patterns.c',
  'value_keys.c',
)
