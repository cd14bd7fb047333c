core_sources += files(
  'builder.c',
  'collect.c',
  'counts.c',
  'describe.c',
  'group.c',
  'location_cache.c',
  'merge.c',
  'path_sort.c',
  'paths.c',
  'prefix_tree.c',
  'profile.c',
  'snapshot.c',
)
