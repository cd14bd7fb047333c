command_sources += files(
  'choice.c',
  'gauges.c',
  'keeper.c',
  'metrics.c',
  'places.c',
  'replay.c',
  'rows.c',
  'stat.c',
  'table.c',
  'timers.c',
)
