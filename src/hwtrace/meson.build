core_sources += files(
  'decoding.c',
  'events.c',
  'flow.c',
  'fragments.c',
  'history.c',
  'hwtrace.c',
  'merge.c',
  'mode.c',
  'queue_decoder.c',
  'request.c',
  'sample_queue.c',
  'synthesizer.c',
  'thread_stacks.c',
  'coresight/elements.c',
  'coresight/etm.c',
  'coresight/metadata.c',
  'coresight/opencsd.c',
  'coresight/plan.c',
  'spe/data_source.c',
  'spe/spe.c',
  'spe/spe_record.c',
)

# Distributions have libipt only for x86.
if cc.has_header('intel-pt.h')
  core_sources += files(
    'intel/bts.c',
    'intel/libipt.c',
    'intel/pt.c',
    'intel/pt_packets.c',
    'intel/pt_time.c',
    'intel/pt_walk.c',
    'intel/x86.c',
  )
else
  core_options += '-DWITHOUT_LIBIPT'
endif
