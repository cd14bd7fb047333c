core_sources += files(
  'pe_file.c',
  'pe_symbols.c',
)
