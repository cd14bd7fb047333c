command_sources += files(
  'history.c',
  'top.c',
)
