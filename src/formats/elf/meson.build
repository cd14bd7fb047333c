core_sources += files(
  'elf_contents.c',
  'elf_file.c',
  'elf_layout.c',
  'elf_writer.c',
  'frame_index.c',
)
