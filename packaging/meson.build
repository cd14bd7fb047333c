datadir = get_option('datadir')

install_data('perfsym.bash', rename: 'perfsym', install_dir: datadir / 'bash-completion/completions')
install_data('_perfsym', install_dir: datadir / 'zsh/site-functions')

if meson.can_run_host_binaries()
  custom_target('manuals',
    output: 'man1',
    command: [find_program('make-manuals'), perfsym, '@OUTPUT@'],
    install: true,
    install_dir: get_option('mandir'),
  )
endif
