core_sources += files(
  'jitdump.c',
  'records.c',
)
