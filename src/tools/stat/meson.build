command_sources += files(
  'choice.c',
  'gauges.c',
  'metrics.c',
  'places.c',
  'rows.c',
  'stat.c',
  'table.c',
  'timers.c',
)
