project('perfsym', 'c',
  version: '0.2.0',
  meson_version: '>= 1.0',
  default_options: ['c_std=gnu11', 'warning_level=2', 'werror=true', 'debug=true', 'optimization=2'],
)

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-D_FILE_OFFSET_BITS=64',
  '-DPERFSYM_VERSION="@0@"'.format(meson.project_version()),
  '-Wformat=2', '-Wmissing-prototypes', '-Wshadow', '-Wstrict-prototypes', '-Wvla',
  # Clang takes a struct that is filled in part, by position, for a mistake.
  '-Wno-missing-field-initializers',
  language: 'c',
)

# Inlining across files makes the command 5% faster. All else is linked without, which is quick.
with_lto = []
without_lto = []
if cc.get_id() == 'gcc' and get_option('optimization') in ['2', '3']
  with_lto = ['-flto=auto']
  without_lto = ['-fno-lto']
  add_project_arguments(with_lto, '-ffat-lto-objects', language: 'c')
endif

includes = include_directories('include', 'src')
subdir('src')

perfsym = executable('perfsym', 'src/cli/main.c',
  dependencies: internals,
  link_args: with_lto,
  install: true,
)

exports = meson.current_source_dir() / 'src/api/libperfsym.map'
libperfsym = shared_library('perfsym',
  link_whole: core,
  # It stays loaded, because the handler of perfsym_map_files() stays installed.
  link_args: ['-Wl,--version-script=' + exports, '-Wl,-z,nodelete', without_lto],
  link_depends: exports,
  version: meson.project_version(),
  install: true,
)

subdir('packaging')
subdir('tests/unit')
subdir('fuzz')

install_headers('include/perfsym.h')
import('pkgconfig').generate(libperfsym, description: 'Named stacks from perf.data files')

manual = get_option('datadir') / 'doc/perfsym'
install_data('README.md', install_dir: manual)
install_subdir('docs', install_dir: manual)
install_subdir('examples', install_dir: manual)
