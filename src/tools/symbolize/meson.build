command_sources += files(
  'answer.c',
  'modules.c',
  'request.c',
  'symbolize.c',
)
