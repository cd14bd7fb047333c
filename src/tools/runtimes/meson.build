command_sources += files('frames.c', 'runtimes.c')
