core_sources += files(
  'jit.c',
  'kernel.c',
  'machine.c',
  'moved_text.c',
  'process.c',
  'scene.c',
  'space.c',
  'threads.c',
  'unloaded.c',
)
