core_sources += files(
  'go_frames.c',
  'go_module.c',
  'go_table.c',
)
