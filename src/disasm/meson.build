core_sources += files(
  'disasm.c',
  'llvm.c',
  'risc.c',
)

# Debian has no Zydis for s390x.
core_sources += cc.has_header('Zydis/Zydis.h') ? files('x86.c', 'x86_text.c') : files('x86_absent.c')
# So that clang-tidy knows it in any case.
static_library('x86-absent', 'x86_absent.c', include_directories: includes, build_by_default: false)
