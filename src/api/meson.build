core_sources += files(
  'error.c',
  'options.c',
  'recording.c',
  'stack.c',
  'symbolizer.c',
)
