command_sources += files(
  'build_ids.c',
  'callchains.c',
  'copy.c',
  'inject.c',
  'itrace.c',
  'jit.c',
  'jit_elf.c',
  'sched_stat.c',
)
