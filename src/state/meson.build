core_sources += files(
  'jit.c',
  'kernel.c',
  'machine.c',
  'process.c',
  'scene.c',
  'space.c',
  'threads.c',
)
