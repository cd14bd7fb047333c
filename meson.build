project('perfsym', 'c',
  version: '0.1.0',
  meson_version: '>= 1.0',
  default_options: ['c_std=gnu11', 'warning_level=2', 'werror=true', 'debug=true', 'optimization=2'],
)

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-D_FILE_OFFSET_BITS=64',
  '-DPERFSYM_VERSION="@0@"'.format(meson.project_version()),
  '-Wformat=2', '-Wmissing-prototypes', '-Wshadow', '-Wstrict-prototypes', '-Wvla',
  language: 'c',
)

libraries = [
  dependency('threads'),
  dependency('libelf'),
  dependency('libdw'),
  dependency('libzstd'),
  dependency('liblzma'),
  dependency('zlib'),
  cc.find_library('deflate'),
  dependency('libtraceevent', include_type: 'system'),
  dependency('libarchive', required: false),
  dependency('ncursesw', required: false),
  cc.find_library('ipt', required: false),
  cc.find_library('opencsd_c_api', required: false),
  cc.find_library('iberty'),
  cc.find_library('m'),
]

# SCAFFOLD
all = run_command('sh', '-c', 'find src -name "*.c" ! -name main.c | sort', check: true).stdout().split()
all += custom_target('flamegraph page',
  input: files('src/views/flamegraph/page.html', 'src/views/flamegraph/page.js', 'src/views/flamegraph/page_tree.js'),
  output: 'page_text.c', capture: true, command: [find_program('scripts/embed-text'), '@INPUT@'])
includes = include_directories('src')
core = static_library('core', all, include_directories: includes, dependencies: libraries,
  gnu_symbol_visibility: 'hidden')
perfsym = executable('perfsym', 'src/cli/main.c', include_directories: includes, link_whole: core,
  dependencies: libraries, link_args: ['-fuse-ld=lld', '-Wl,--unresolved-symbols=ignore-all', '-Wl,-z,lazy'])

cmocka = dependency('cmocka', required: false)
if cmocka.found()
  foreach path : run_command('sh', '-c', 'find tests/unit -name "test_*.c" | sort', check: true).stdout().split()
    name = import('fs').stem(path)
    test(name, executable(name, path, include_directories: includes, link_with: core,
      dependencies: libraries + cmocka, build_by_default: false))
  endforeach
endif
