command_sources += files(
  'arguments.c',
  'symbolize.c',
)
