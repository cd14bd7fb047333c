# SCAFFOLD
core_sources = run_command('sh', '-c', 'find base perfdata symbols state unwind hwtrace pipeline api -name "*.c" ! -path "*/intel/*" | sort', check: true).stdout().split()
command_sources = run_command('sh', '-c', 'find archive inject record views cli -name "*.c" ! -name main.c | sort', check: true).stdout().split()
command_sources += custom_target('flamegraph page',
  input: files('views/flamegraph/page.html', 'views/flamegraph/page.js', 'views/flamegraph/page_tree.js'),
  output: 'page_text.c', capture: true, command: [find_program('../scripts/embed-text'), '@INPUT@'])

# libdebuginfod, libarchive, libipt and OpenCSD are loaded on demand; only their headers are needed.
core_libraries = [
  dependency('threads'),
  dependency('liblzma'),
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

# Distributions have libipt only for x86.
core_options = []
if cc.has_header('intel-pt.h')
  core_sources += files(
    'hwtrace/intel/bts.c',
    'hwtrace/intel/libipt.c',
    'hwtrace/intel/pt.c',
    'hwtrace/intel/pt_packets.c',
    'hwtrace/intel/pt_time.c',
    'hwtrace/intel/pt_walk.c',
    'hwtrace/intel/x86.c',
    'hwtrace/intel/x86_ruler.c',
  )
else
  core_options += '-DWITHOUT_LIBIPT'
endif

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
