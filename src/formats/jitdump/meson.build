core_sources += files(
  'jitdump.c',
)
