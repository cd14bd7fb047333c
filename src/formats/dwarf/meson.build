core_sources += files(
  'declarations.c',
  'entry.c',
  'lines.c',
  'range_map.c',
  'scopes.c',
  'sections.c',
  'unit.c',
  'unit_ranges.c',
)
