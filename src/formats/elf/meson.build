core_sources += files(
  'elf_contents.c',
  'elf_file.c',
  'frame_index.c',
)
