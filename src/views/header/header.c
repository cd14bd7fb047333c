#include "views/header/header.h"

#include "views/attr_text.h"
#include "views/header/sections.h"
#include "views/units.h"

#define COMPRESSION_ZSTD 1

static void print_cpu_counts(struct section *section)
{
	u32 available = cursor_u32(&section->cursor), online = cursor_u32(&section->cursor);

	buffer_printf(section->out, "# nrcpus online : %u\n# nrcpus avail : %u\n", online,
		      available);
}

static void print_total_memory(struct section *section)
{
	buffer_printf(section->out, "# total memory : %" PRIu64 " kB\n",
		      cursor_u64(&section->cursor));
}

static void print_command_line(struct section *section)
{
	buffer_string(section->out, "# cmdline : ");
	for_each_entry(i, cursor_u32(&section->cursor), section)
	{
		CLEANUP(buffer_deinit) struct buffer word = {};

		buffer_printable(&word, feature_string(&section->cursor));
		for (const char *at = buffer_terminate(&word); *at; at++) {
			if (*at == '\'')
				buffer_char(section->out, '\\');
			buffer_char(section->out, *at);
		}
		section->out->failed |= word.failed;
		buffer_char(section->out, ' ');
	}
	buffer_char(section->out, '\n');
}

static void print_event(struct section *section, u32 attr_size)
{
	struct cursor *cursor = &section->cursor;
	struct buffer *out = section->out;
	struct attr attr;

	attr_decode(cursor_bytes(cursor, attr_size), cursor->swap, &attr);

	u32 ids = cursor_u32(cursor);
	const char *name = feature_string(cursor);

	buffer_string(out, "# event : name = ");
	buffer_printable(out, name);
	buffer_string(out, ", ");
	for_each_entry(i, ids, section)
		buffer_printf(out, "%s %" PRIu64, i ? "," : ", id = {", cursor_u64(cursor));
	buffer_string(out, ids ? " }, " : ", ");
	attr_print(section->recording, &attr, name, " = ", out);
	buffer_char(out, '\n');
}

static void print_events(struct section *section)
{
	u32 count = cursor_u32(&section->cursor), attr_size = cursor_u32(&section->cursor);

	for_each_entry(i, count, section) print_event(section, attr_size);
}

static void print_groups(struct section *section)
{
	vector_for_each(event, &section->recording->events.list) {
		if ((*event)->group_size < 2)
			continue;
		buffer_string(section->out, "# group: ");
		event_print_group(section->recording, *event, section->out);
		buffer_char(section->out, '\n');
	}
}

static void print_pmus(struct section *section)
{
	u32 count = cursor_u32(&section->cursor);

	buffer_string(section->out, count ? "# pmu mappings: " : "# pmu mappings: not available");
	for_each_entry(i, count, section)
	{
		u32 type = cursor_u32(&section->cursor);

		print_string(section, i ? ", " : "", " = ");
		buffer_decimal(section->out, type, 0);
	}
	buffer_char(section->out, '\n');
}

static void print_capabilities(struct section *section, const char *pmu)
{
	u32 count = cursor_u32(&section->cursor);

	buffer_string(section->out, "# ");
	buffer_printable(section->out, pmu);
	buffer_string(section->out,
		      count ? " pmu capabilities: " : " pmu capabilities: not available");
	for_each_entry(i, count, section)
	{
		print_string(section, i ? ", " : "", "=");
		print_string(section, "", "");
	}
	buffer_char(section->out, '\n');
}

static void print_cpu_capabilities(struct section *section)
{
	print_capabilities(section, "cpu");
}

/* A PMU's name follows its capabilities. */
static const char *take_pmu(struct section *section)
{
	for_each_entry(i, 2 * (u64)cursor_u32(&section->cursor), section)
		feature_string(&section->cursor);
	return feature_string(&section->cursor);
}

static void print_pmu_capabilities(struct section *section)
{
	for_each_entry(i, cursor_u32(&section->cursor), section)
	{
		struct section capabilities = *section;

		print_capabilities(&capabilities, take_pmu(section));
	}
}

static void print_seconds(struct buffer *out, const char *before, u64 time, const char *after)
{
	buffer_printf(out, "%s%" PRIu64 ".%06" PRIu64 "%s", before, time / NSEC_PER_SEC,
		      time % NSEC_PER_SEC / NSEC_PER_USEC, after);
}

static void print_sample_times(struct section *section)
{
	u64 first = cursor_u64(&section->cursor), last = cursor_u64(&section->cursor);

	print_seconds(section->out, "# time of first sample : ", first, "\n");
	print_seconds(section->out, "# time of last sample : ", last, "\n");
	buffer_printf(section->out, "# sample duration : %10.3f ms\n",
		      (double)(last - first) / NSEC_PER_MSEC);
}

static void print_clock_resolution(struct section *section)
{
	buffer_printf(section->out, "# clockid frequency: %" PRIu64 " MHz\n",
		      cursor_u64(&section->cursor) * NSEC_PER_USEC);
}

static const char *clock_name(u32 clockid)
{
	switch (clockid) {
	case CLOCK_REALTIME:
		return "realtime";
	case CLOCK_MONOTONIC:
		return "monotonic";
	case CLOCK_MONOTONIC_RAW:
		return "monotonic_raw";
	case CLOCK_BOOTTIME:
		return "boottime";
	case CLOCK_TAI:
		return "tai";
	default:
		return "(not found)";
	}
}

static void print_reference_time(struct section *section)
{
	const struct environment *clocks = &section->recording->environment;
	const char *name = clock_name(clocks->clockid);
	struct buffer *out = section->out;

	buffer_printf(out, "# clockid: %s (%u)\n# reference time: ", name, clocks->clockid);
	print_date(out, "%F %T", (time_t)(clocks->wall_clock_ns / NSEC_PER_SEC));
	buffer_printf(out, ".%06" PRIu64, clocks->wall_clock_ns % NSEC_PER_SEC / NSEC_PER_USEC);
	print_seconds(out, " = ", clocks->wall_clock_ns, " (TOD) = ");
	buffer_printf(out, "%" PRIu64 ".%09" PRIu64 " (%s)\n",
		      clocks->sample_clock_ns / NSEC_PER_SEC,
		      clocks->sample_clock_ns % NSEC_PER_SEC, name);
}

static void print_directory_version(struct section *section)
{
	buffer_printf(section->out, "# directory data version : %" PRIu64 "\n",
		      cursor_u64(&section->cursor));
}

static void print_compression(struct section *section)
{
	struct cursor *cursor = &section->cursor;

	cursor_skip(cursor, sizeof(u32)); /* version */

	u32 type = cursor_u32(cursor), level = cursor_u32(cursor), ratio = cursor_u32(cursor);

	buffer_printf(section->out, "# compressed : %s, level = %d, ratio = %d\n",
		      type == COMPRESSION_ZSTD ? "Zstd" : "Unknown", (s32)level, (s32)ratio);
}

static void print_elf_machine(struct section *section)
{
	u32 machine = cursor_u32(&section->cursor), flags = cursor_u32(&section->cursor);

	buffer_printf(section->out, "# e_machine : %u\n#   e_flags : %u\n", machine, flags);
}

static void print_cache_line_size(struct section *section)
{
	buffer_printf(section->out, "# cacheline size: %u\n", cursor_u32(&section->cursor));
}

#define FEATURE(id, ...) [FEATURE_##id] = { .name = #id, __VA_ARGS__ }

static const struct feature_layout {
	const char *name;
	void (*print)(struct section *section);
	const char *label; /* of a section that is one string */
	const char *note;  /* for a section whose presence is all that it says */
	bool long_form;
} features[] = {
	FEATURE(TRACING_DATA),
	FEATURE(BUILD_ID),
	FEATURE(HOSTNAME, .label = "# hostname : "),
	FEATURE(OSRELEASE, .label = "# os release : "),
	FEATURE(VERSION, .label = "# perf version : "),
	FEATURE(ARCH, .label = "# arch : "),
	FEATURE(NRCPUS, .print = print_cpu_counts),
	FEATURE(CPUDESC, .label = "# cpudesc : "),
	FEATURE(CPUID, .label = "# cpuid : "),
	FEATURE(TOTAL_MEM, .print = print_total_memory),
	FEATURE(CMDLINE, .print = print_command_line),
	FEATURE(EVENT_DESC, .print = print_events),
	FEATURE(CPU_TOPOLOGY, .print = print_cpu_topology, .long_form = true),
	FEATURE(NUMA_TOPOLOGY, .print = print_numa_topology, .long_form = true),
	FEATURE(BRANCH_STACK, .note = "# contains samples with branch stack\n"),
	FEATURE(PMU_MAPPINGS, .print = print_pmus),
	FEATURE(GROUP_DESC, .print = print_groups),
	FEATURE(AUXTRACE, .note = "# contains AUX area data (e.g. instruction trace)\n"),
	FEATURE(STAT, .note = "# contains stat data\n"),
	FEATURE(CACHE, .print = print_caches, .long_form = true),
	FEATURE(SAMPLE_TIME, .print = print_sample_times),
	FEATURE(MEM_TOPOLOGY, .print = print_memory_topology, .long_form = true),
	FEATURE(CLOCKID, .print = print_clock_resolution),
	FEATURE(DIR_FORMAT, .print = print_directory_version),
	FEATURE(BPF_PROG_INFO, .print = print_bpf_programs),
	FEATURE(BPF_BTF, .print = print_bpf_types),
	FEATURE(COMPRESSED, .print = print_compression),
	FEATURE(CPU_PMU_CAPS, .print = print_cpu_capabilities),
	FEATURE(CLOCK_DATA, .print = print_reference_time),
	FEATURE(HYBRID_TOPOLOGY, .print = print_hybrid_topology, .long_form = true),
	FEATURE(PMU_CAPS, .print = print_pmu_capabilities),
	FEATURE(CPU_DOMAIN_INFO, .print = print_scheduling_domains, .long_form = true),
	FEATURE(E_MACHINE, .print = print_elf_machine),
	FEATURE(CLN_SIZE, .print = print_cache_line_size),
};

static void print_feature(const struct recording *recording, enum feature id, bool full,
			  struct buffer *out)
{
	struct section section = { recording, recording_feature(recording, id), out };
	const struct feature_layout *feature = &features[id];
	size_t start = out->size;

	if (feature->long_form && !full)
		buffer_printf(out, "# %s info available, use -I to display\n", feature->name);
	else if (feature->print)
		feature->print(&section);
	else if (feature->label)
		print_string(&section, feature->label, "\n");
	else if (feature->note)
		buffer_string(out, feature->note);
	if (section.cursor.failed) {
		out->size = start;
		buffer_printf(out, "# %s info is unreadable\n", feature->name);
	}
}

static void print_features(const struct recording *recording, bool full, struct buffer *out)
{
	for (size_t id = FEATURE_TRACING_DATA; id < ARRAY_SIZE(features); id++) {
		if (recording_has_feature(recording, id))
			print_feature(recording, id, full, out);
	}
}

static void print_missing_features(const struct recording *recording, struct buffer *out)
{
	buffer_string(out, "# missing features: ");
	for (size_t id = FEATURE_TRACING_DATA; id < ARRAY_SIZE(features); id++) {
		if (!recording_has_feature(recording, id))
			buffer_printf(out, "%s ", features[id].name);
	}
	buffer_char(out, '\n');
}

static void print_file_layout(const struct recording *recording, struct buffer *out)
{
	const struct recording_part *part = recording->parts.items;
	u64 start = recording->form == RECORDING_PIPE ? 0 : part->start;
	u64 end = recording->form == RECORDING_PIPE || part->end == UINT64_MAX ? start : part->end;

	buffer_string(out, "# captured on    : ");
	print_date(out, "%a %b %e %T %Y", recording->modified.tv_sec);
	buffer_printf(out,
		      "\n# header version : 1\n# data offset    : %" PRIu64
		      "\n# data size      : %" PRIu64 "\n# feat offset    : %" PRIu64 "\n",
		      start, end - start, end);
}

void header_print(const struct recording *recording, bool full, struct buffer *out)
{
	buffer_string(out, "# ========\n");
	print_file_layout(recording, out);
	if (recording->form != RECORDING_PIPE) {
		print_features(recording, full, out);
		print_missing_features(recording, out);
	}
	buffer_string(out, "# ========\n#\n");
	if (recording->form == RECORDING_PIPE)
		print_features(recording, full, out);
}
