command_sources += files('runtimes.c')
