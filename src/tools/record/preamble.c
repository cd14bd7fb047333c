#include "tools/record/preamble.h"

#include "formats/perfdata/counting.h"
#include "tools/record/host_features.h"

#define CLOCK_DATA_VERSION 1
#define ID_INDEX_ENTRIES 1024 /* in each record */

/* Ties the samples' clock to the wall clock. */
static struct error *describe_clock(const struct sampling_options *sampling, struct writer *writer)
{
	CLEANUP(composer_deinit) struct composer out = {};
	struct timespec resolution = {};

	if (!sampling->has_clock)
		return NULL;
	clock_getres(sampling->clock, &resolution);
	compose_u64(&out, resolution.tv_sec * NSEC_PER_SEC + resolution.tv_nsec);
	TRY(writer_take_feature(writer, FEATURE_CLOCKID, &out));
	compose_u32(&out, CLOCK_DATA_VERSION);
	compose_u32(&out, sampling->clock);
	compose_u64(&out, host_clock(CLOCK_REALTIME));
	compose_u64(&out, host_clock(sampling->clock));
	return writer_take_feature(writer, FEATURE_CLOCK_DATA, &out);
}

static struct error *describe_events(const struct events *events, struct writer *writer)
{
	CLEANUP(composer_deinit) struct composer out = {};

	vector_for_each(event, &events->list) {
		TRY(writer_add_event(writer, *event));
		if (event_has(*event, SAMPLE_BRANCH_STACK) &&
		    !((*event)->attr.branch_sample_type & BRANCH_CALL_STACK))
			TRY(writer_take_feature(writer, FEATURE_BRANCH_STACK, &out));
	}
	compose_event_desc(&out, events);
	TRY(writer_take_feature(writer, FEATURE_EVENT_DESC, &out));
	compose_group_desc(&out, events);
	if (out.out.size)
		TRY(writer_take_feature(writer, FEATURE_GROUP_DESC, &out));
	return NULL;
}

/* How the CPU's time stamp counter, which traces and some JITs use, maps to the samples' clock. */
static void compose_time_conversion(struct composer *out, const struct perf_event_mmap_page *page)
{
	size_t before = out->out.size;
	u32 version;

	do {
		out->out.size = before;
		version = __atomic_load_n(&page->lock, __ATOMIC_ACQUIRE);
		if (!page->cap_user_time_zero)
			return;

		size_t begun = compose_begin(out, RECORD_TIME_CONV, 0);

		compose_u64(out, page->time_shift);
		compose_u64(out, page->time_mult);
		compose_u64(out, page->time_zero);
		compose_u64(out, page->time_cycles);
		compose_u64(out, page->time_mask);
		buffer_char(&out->out, page->cap_user_time_zero);
		buffer_char(&out->out, page->cap_user_time_short);
		compose_end(out, begun);
	} while (version != __atomic_load_n(&page->lock, __ATOMIC_ACQUIRE));
}

static struct error *compose_time_and_trace(struct composer *out, const struct rings *rings,
					    const struct tracing *tracing)
{
	size_t start = out->out.size;
	struct counter_clock clock = {};

	compose_time_conversion(out, rings->list.items[0].page);
	if (out->out.size > start)
		clock = counter_clock_parse(&(struct record){ .data = (u8 *)out->out.data + start,
							      .size = out->out.size - start });
	return tracing_describe(tracing, &clock, out);
}

/* The ring, CPU and thread of each ID. */
static void compose_id_index(struct composer *out, const struct rings *rings,
			     const struct selected_event *event)
{
	for (size_t first = 0; first < event->instances.count; first += ID_INDEX_ENTRIES) {
		size_t count = MIN(event->instances.count - first, ID_INDEX_ENTRIES);
		size_t begun = compose_begin(out, RECORD_ID_INDEX, 0);

		compose_u64(out, count);
		for (size_t i = first; i < first + count; i++) {
			const struct event_instance *instance = &event->instances.items[i];

			compose_u64(out, instance->id);
			compose_u64(out, rings_index_of(rings, instance));
			compose_u64(out, (s64)instance->cpu);
			compose_u64(out, (s64)instance->tid);
		}
		compose_end(out, begun);
	}
}

struct error *preamble_write(const struct preamble *preamble, struct writer *writer)
{
	CLEANUP(composer_deinit) struct composer out = {};
	const struct selection *selection = preamble->selection;
	const struct rings *rings = sampler_rings(preamble->sampler);

	TRY(describe_events(preamble->events, writer));
	TRY(host_write_tracepoints(selection, writer));
	TRY(host_write_features(selection->host, writer));
	TRY(host_write_command_line(preamble->command_line, writer));
	TRY(describe_clock(preamble->sampling, writer));
	TRY(writer_begin(writer));
	TRY(compose_time_and_trace(&out, rings, preamble->tracing));
	vector_for_each(event, &selection->events) {
		compose_id_index(&out, rings, *event);
		/* The features have the names too, but a killed recording has no features. */
		if ((*event)->instances.count)
			compose_event_text(&out, (*event)->instances.items[0].id, UPDATE_NAME,
					   (*event)->name);
	}
	return writer_take_records(writer, &out);
}
