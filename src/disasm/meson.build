core_sources += files(
  'disasm.c',
  'llvm.c',
  'risc.c',
  'x86.c',
  'x86_text.c',
)
