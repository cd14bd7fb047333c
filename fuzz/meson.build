# Without the option the targets are still known to the build, for clang-tidy.
fuzzing = get_option('fuzzers')
support = static_library('fuzz', 'fuzz.c', dependencies: internals, build_by_default: false)

fuzzers = []
foreach name : [
  'counts', 'demangle', 'disasm', 'dwarf', 'elf', 'embedded', 'fields', 'jit', 'kallsyms',
  'recording', 'requests', 'settings', 'trace', 'unwind', 'zip',
]
  target = static_library(name + '-target', name + '.c', dependencies: internals, build_by_default: false)
  if fuzzing
    fuzzers += executable(name,
      link_whole: [support, target],
      dependencies: internals,
      link_args: ['-fsanitize=fuzzer', '-Wl,--wrap=open64'],
    )
  endif
endforeach
if fuzzing
  alias_target('fuzzers', fuzzers)
endif
