cmocka = dependency('cmocka', required: false, disabler: true)

foreach name : [
  'test_api',
  'test_base',
  'test_decompress',
  'test_dwarf',
  'test_elf',
  'test_jitdump',
  'test_join',
  'test_kallsyms',
  'test_parallel',
  'test_profile',
  'test_space',
  'test_symbol_table',
  'test_unwind',
  'test_unwinding_stage',
  'test_waiting_stages',
  'test_watcher',
  'test_writer',
]
  test(name, executable(name, name + '.c',
    dependencies: [internals, cmocka],
    link_args: without_lto,
    build_by_default: false,
  ))
endforeach
