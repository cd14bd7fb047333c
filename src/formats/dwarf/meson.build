core_sources += files(
  'call_sites.c',
  'declarations.c',
  'entry.c',
  'lines.c',
  'locals.c',
  'nesting.c',
  'range_map.c',
  'scopes.c',
  'sections.c',
  'unit.c',
  'unit_index.c',
  'unit_ranges.c',
)
