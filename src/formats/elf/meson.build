core_sources += files(
  '../pe/pe_file.c',
  '../pe/pe_symbols.c',
  'elf_contents.c',
  'elf_file.c',
  'elf_writer.c',
  'frame_index.c',
)
