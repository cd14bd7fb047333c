command_sources += files(
  'pack.c',
  'tar.c',
  'unpack.c',
)
