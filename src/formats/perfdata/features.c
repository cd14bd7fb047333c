#include "formats/perfdata/features.h"

#include "formats/perfdata/record.h"

#define ANONYMOUS_GROUP "{anon_group}"

const char *feature_string(struct cursor *cursor)
{
	struct cursor field = cursor_split(cursor, cursor_u32(cursor));
	const char *string = cursor_left(&field) ? cursor_string(&field) : "";

	if (field.failed)
		cursor_fail(cursor);
	return string;
}

struct recorded_command recording_command(const struct recording *recording)
{
	struct cursor cursor = recording_feature(recording, FEATURE_CMDLINE);
	size_t stated = cursor_u32(&cursor);

	return (struct recorded_command){ cursor, MIN(stated, cursor_left(&cursor) / sizeof(u32)) };
}

const char *recorded_command_next(struct recorded_command *command)
{
	if (!command->left)
		return NULL;

	const char *word = feature_string(&command->cursor);

	command->left--;
	return command->cursor.failed ? NULL : word;
}

size_t recording_unknown_features(const struct recording *recording)
{
	/* The other producers' own features all lie in the upper half. */
	size_t end = recording->producer == PRODUCER_PERF ? FEATURE_COUNT : FEATURE_SIMPLEPERF_FILE;
	size_t count = 0;

	for (size_t feature = FEATURE_CLN_SIZE + 1; feature < end; feature++)
		count += recording_has_feature(recording, feature);
	return count;
}

static const char *whole_string(const struct recording *recording, enum feature feature)
{
	struct cursor cursor = recording_feature(recording, feature);
	const char *string = feature_string(&cursor);

	return *string ? string : NULL;
}

static void read_clock_data(const struct recording *recording, struct environment *environment)
{
	struct cursor cursor = recording_feature(recording, FEATURE_CLOCK_DATA);
	u32 version = cursor_u32(&cursor);

	environment->clockid = cursor_u32(&cursor);
	environment->wall_clock_ns = cursor_u64(&cursor);
	environment->sample_clock_ns = cursor_u64(&cursor);
	environment->has_clock_data = version == 1 && !cursor.failed;
}

static void read_environment(const struct recording *recording, struct environment *environment)
{
	struct cursor cpus = recording_feature(recording, FEATURE_NRCPUS);
	struct cursor times = recording_feature(recording, FEATURE_SAMPLE_TIME);

	environment->hostname = whole_string(recording, FEATURE_HOSTNAME);
	environment->os_release = whole_string(recording, FEATURE_OSRELEASE);
	environment->perf_version = whole_string(recording, FEATURE_VERSION);
	environment->cpuid = whole_string(recording, FEATURE_CPUID);
	environment->arch_name = whole_string(recording, FEATURE_ARCH);
	if (environment->arch_name)
		environment->arch = arch_from_name(environment->arch_name);
	environment->cpus_available = cursor_u32(&cpus);
	environment->first_sample_time = cursor_u64(&times);
	environment->last_sample_time = cursor_u64(&times);
	read_clock_data(recording, environment);
}

static void skip_strings(struct cursor *cursor)
{
	for (u32 count = cursor_u32(cursor); count && !cursor->failed; count--)
		feature_string(cursor);
}

/* There are two lists of siblings, each CPU's core and socket, and perhaps the same for dies. */
bool features_locate_cpu(const struct recording *recording, u32 cpu, struct cpu_position *position)
{
	struct cursor cursor = recording_feature(recording, FEATURE_CPU_TOPOLOGY);
	const u64 entry_size = 2 * sizeof(u32);

	skip_strings(&cursor);
	skip_strings(&cursor);

	struct cursor ids =
		cursor_split(&cursor, recording->environment.cpus_available * entry_size);

	cursor_skip(&ids, cpu * entry_size);
	position->core = (s32)cursor_u32(&ids);
	position->socket = (s32)cursor_u32(&ids);
	skip_strings(&cursor);
	cursor_skip(&cursor, (u64)cpu * sizeof(u32));
	position->die = (s32)cursor_u32(&cursor);
	return !ids.failed;
}

static enum producer guess_producer(const struct recording *recording)
{
	struct recorded_command command = recording_command(recording);
	const char *program = base_name(recorded_command_next(&command) ?: "");

	if (starts_with(program, "hiperf") ||
	    recording_has_feature(recording, FEATURE_HIPERF_FIRST))
		return PRODUCER_HIPERF;
	if (starts_with(program, "simpleperf") ||
	    recording_has_feature(recording, FEATURE_SIMPLEPERF_FILE) ||
	    recording_has_feature(recording, FEATURE_SIMPLEPERF_META_INFO))
		return PRODUCER_SIMPLEPERF;
	return PRODUCER_PERF;
}

static struct error *read_event_names(struct recording *recording)
{
	struct cursor cursor = recording_feature(recording, FEATURE_EVENT_DESC);
	struct events *events = &recording->events;
	u32 count = cursor_u32(&cursor);
	u32 attr_size = cursor_u32(&cursor);

	for (u32 i = 0; i < count && !cursor.failed; i++) {
		cursor_skip(&cursor, attr_size);

		u32 id_count = cursor_u32(&cursor);
		const char *name = feature_string(&cursor);
		struct cursor ids = cursor_split(&cursor, (u64)id_count * sizeof(u64));
		struct event *event = id_count ? table_get(&events->by_id, cursor_u64(&ids)) : NULL;

		if (!event && count == events->list.count)
			event = events->list.items[i];
		if (event && *name && !cursor.failed)
			TRY(events_rename(events, event, name));
	}
	return NULL;
}

struct error *features_name_by_config(struct recording *recording, struct cursor entry)
{
	u64 config = cursor_u64(&entry);
	const char *name = cursor_string(&entry);

	/* Only a tracepoint is known by its config alone. */
	vector_for_each(event, &recording->events.list) {
		if (*name && (*event)->attr.type == EVENT_TRACEPOINT &&
		    (*event)->attr.config == config)
			return events_rename(&recording->events, *event, name);
	}
	return NULL;
}

static void read_groups(struct recording *recording)
{
	struct cursor cursor = recording_feature(recording, FEATURE_GROUP_DESC);
	struct event **events = recording->events.list.items;
	u64 first_free = 0;

	for (u32 count = cursor_u32(&cursor); count; count--) {
		const char *name = feature_string(&cursor);
		u64 leader = cursor_u32(&cursor);
		u64 size = cursor_u32(&cursor);

		if (cursor.failed || !size || leader < first_free ||
		    leader + size > recording->events.list.count)
			return;
		events[leader]->group_size = size;
		events[leader]->group_name = strcmp(name, ANONYMOUS_GROUP) != 0 ? name : NULL;
		for (first_free = leader; first_free < leader + size; first_free++)
			events[first_free]->leader = events[leader];
	}
}

/* perf 2.6.33 and 2.6.34 wrote no pid, so their first name seems to begin four bytes late. */
static bool table_lacks_pids(struct cursor table)
{
	struct build_id_record first;

	cursor_skip(&table, RECORD_HEADER_SIZE + sizeof(u32));
	build_id_entry_read(&table, 0, &first);
	return strcmp(first.path, "nel.kallsyms]") == 0;
}

static struct error *read_build_ids(struct recording *recording)
{
	struct cursor table = recording_feature(recording, FEATURE_BUILD_ID);
	bool has_pids = !table_lacks_pids(table);

	while (cursor_left(&table) >= RECORD_HEADER_SIZE) {
		struct record header;

		record_read_header(&header, table.at, table.swap);

		struct cursor body = cursor_split(&table, header.size);

		cursor_skip(&body, RECORD_HEADER_SIZE);

		struct build_id_record entry = { .pid = has_pids ? (s32)cursor_u32(&body) : -1 };

		build_id_entry_read(&body, header.misc, &entry);
		if (body.failed) {
			log_loss(recording->options.log,
				 "%s: the build ID table is damaged after %zu entries",
				 recording->path, recording->build_ids.count);
			break;
		}
		TRY(recording_add_build_id(recording, entry));
	}
	return NULL;
}

struct error *features_digest(struct recording *recording)
{
	read_environment(recording, &recording->environment);
	recording->producer = guess_producer(recording);
	recording->has_auxtrace |= recording_has_feature(recording, FEATURE_AUXTRACE);
	read_groups(recording);
	TRY(read_event_names(recording));
	return read_build_ids(recording);
}
