cmocka = dependency('cmocka', required: false, disabler: true)

# SCAFFOLD
foreach path : run_command('sh', '-c', 'ls test_*.c', check: true).stdout().split()
  name = import('fs').stem(path)
  test(name, executable(name, path, dependencies: [internals, cmocka], build_by_default: false))
endforeach
