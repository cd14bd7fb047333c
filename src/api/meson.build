core_sources += files(
  'arrow.c',
  'error.c',
  'options.c',
  'process.c',
  'profile.c',
  'recording.c',
  'relay.c',
  'sample.c',
  'stack.c',
  'symbolizer.c',
  'tables.c',
)
