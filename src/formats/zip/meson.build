core_sources += files('zip.c')
