# The core is libperfsym; the commands are built on it.
core_sources = []
core_options = []
subdir('base')
subdir('formats/dwarf')
subdir('formats/elf')
subdir('formats/go')
subdir('formats/jitdump')
subdir('formats/zip')
subdir('formats/kernel')
subdir('formats/pe')
subdir('formats/perfdata')
subdir('store')
subdir('symbols')
subdir('state')
subdir('unwind')
subdir('disasm')
subdir('hwtrace')
subdir('pipeline')
subdir('profile')
subdir('api')

command_sources = []
subdir('events')
subdir('tools/archive')
subdir('tools/build_ids')
subdir('tools/inject')
subdir('tools/record')
subdir('tools/runtimes')
subdir('tools/stat')
subdir('tools/symbolize')
subdir('tools/top')
subdir('views')
subdir('cli')

# libdebuginfod, libarchive, libipt, OpenCSD and Zydis are loaded on demand, and only their
# headers are needed. So is LLVM, which needs none.
core_libraries = [
  dependency('threads'),
  dependency('liblzma'),
  dependency('libmd'),
  dependency('libzstd'),
  dependency('zlib'),
  cc.find_library('deflate'),
  cc.find_library('iberty'),
  cc.find_library('m'),
]
command_libraries = core_libraries + [
  dependency('libtraceevent', include_type: 'system'),
  dependency('ncursesw'),
]

core = static_library('core', core_sources,
  c_args: core_options,
  include_directories: includes,
  dependencies: core_libraries,
  gnu_symbol_visibility: 'hidden',
)
commands = static_library('commands', command_sources,
  include_directories: includes,
  dependencies: command_libraries,
  gnu_symbol_visibility: 'hidden',
)
internals = declare_dependency(
  include_directories: includes,
  link_with: [commands, core],
  dependencies: command_libraries,
)
