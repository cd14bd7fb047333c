command_sources += files(
  'collect.c',
  'listing.c',
)
