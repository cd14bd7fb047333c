#include "formats/perfdata/record.h"

static const char *const names[] = {
	[RECORD_MMAP] = "MMAP",
	[RECORD_LOST] = "LOST",
	[RECORD_COMM] = "COMM",
	[RECORD_EXIT] = "EXIT",
	[RECORD_THROTTLE] = "THROTTLE",
	[RECORD_UNTHROTTLE] = "UNTHROTTLE",
	[RECORD_FORK] = "FORK",
	[RECORD_READ] = "READ",
	[RECORD_SAMPLE] = "SAMPLE",
	[RECORD_MMAP2] = "MMAP2",
	[RECORD_AUX] = "AUX",
	[RECORD_ITRACE_START] = "ITRACE_START",
	[RECORD_LOST_SAMPLES] = "LOST_SAMPLES",
	[RECORD_SWITCH] = "SWITCH",
	[RECORD_SWITCH_CPU_WIDE] = "SWITCH_CPU_WIDE",
	[RECORD_NAMESPACES] = "NAMESPACES",
	[RECORD_KSYMBOL] = "KSYMBOL",
	[RECORD_BPF_EVENT] = "BPF_EVENT",
	[RECORD_CGROUP] = "CGROUP",
	[RECORD_TEXT_POKE] = "TEXT_POKE",
	[RECORD_AUX_OUTPUT_HW_ID] = "AUX_OUTPUT_HW_ID",
	[RECORD_CALLCHAIN_DEFERRED] = "CALLCHAIN_DEFERRED",
	[RECORD_ATTR] = "ATTR",
	[RECORD_EVENT_TYPE] = "EVENT_TYPE",
	[RECORD_TRACING_DATA] = "TRACING_DATA",
	[RECORD_BUILD_ID] = "BUILD_ID",
	[RECORD_FINISHED_ROUND] = "FINISHED_ROUND",
	[RECORD_ID_INDEX] = "ID_INDEX",
	[RECORD_AUXTRACE_INFO] = "AUXTRACE_INFO",
	[RECORD_AUXTRACE] = "AUXTRACE",
	[RECORD_AUXTRACE_ERROR] = "AUXTRACE_ERROR",
	[RECORD_THREAD_MAP] = "THREAD_MAP",
	[RECORD_CPU_MAP] = "CPU_MAP",
	[RECORD_STAT_CONFIG] = "STAT_CONFIG",
	[RECORD_STAT] = "STAT",
	[RECORD_STAT_ROUND] = "STAT_ROUND",
	[RECORD_EVENT_UPDATE] = "EVENT_UPDATE",
	[RECORD_TIME_CONV] = "TIME_CONV",
	[RECORD_FEATURE] = "FEATURE",
	[RECORD_COMPRESSED] = "COMPRESSED",
	[RECORD_FINISHED_INIT] = "FINISHED_INIT",
	[RECORD_COMPRESSED2] = "COMPRESSED2",
	[RECORD_BPF_METADATA] = "BPF_METADATA",
	[RECORD_SCHEDSTAT_CPU] = "SCHEDSTAT_CPU",
	[RECORD_SCHEDSTAT_DOMAIN] = "SCHEDSTAT_DOMAIN",
};

/* perf's RECORD_TRACING_DATA is a bare header of at most this size; simpleperf's holds its data. */
#define TRACING_DATA_HEADER_SIZE 16

u64 record_stated_payload_size(const struct record *record)
{
	struct cursor cursor = record_body(record);

	if (record->type == RECORD_AUXTRACE)
		return cursor_u64(&cursor);
	if (record->type == RECORD_TRACING_DATA && record->size <= TRACING_DATA_HEADER_SIZE)
		return cursor_u32(&cursor);
	return 0;
}

const char *record_type_name(u32 type)
{
	return type < ARRAY_SIZE(names) ? names[type] : NULL;
}

bool record_type_is_known(u32 type)
{
	return record_type_name(type) ||
	       (type >= RECORD_SIMPLEPERF_KERNEL_SYMBOL && type <= RECORD_SIMPLEPERF_TRACING_DATA);
}

struct error *record_malformed(const struct record *record)
{
	const char *name = record_type_name(record->type);

	return error_create(ERROR_CORRUPT,
			    "bad record at offset %#" PRIx64 ": this %s (%" PRIu32
			    ") is too short for its contents",
			    record->offset, name ? name : "unknown", record->type);
}
