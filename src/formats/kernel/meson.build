core_sources += files(
  'kallsyms.c',
  'kallsyms_reader.c',
  'kcore.c',
  'kcore_copy.c',
  'module_list.c',
)
