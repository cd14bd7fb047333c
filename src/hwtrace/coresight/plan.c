/*
 * Gives each trace unit a queue. Units that share a sink write into each other's buffers, in frames
 * that mark whose bytes are whose, so a fragment joins the queue of every unit that it names.
 */
#include "hwtrace/coresight/units.h"

#define TRACE_ID_COUNT 128
#define FIRST_RESERVED_ID 0x70
#define SCAN_SIZE (64 * KIB)

struct planner {
	struct trace *trace;
	const struct etm_settings *settings;
	struct table queues; /* one more than the index, by thread and unit */
	u8 *frames;
};

/* In a frame, a byte at an even place is an ID if its low bit is set. The last one is neither. */
static struct error *find_ids(const struct planner *planner, const struct fragment *fragment,
			      bool *present)
{
	for (u64 at = 0; at < fragment->size; at += SCAN_SIZE) {
		size_t size = MIN(fragment->size - at, SCAN_SIZE);

		TRY(fragment_read(planner->trace->recording, fragment, at, planner->frames, size));
		for (size_t i = 0; i < size; i += 2)
			present[planner->frames[i] >> 1] |= planner->frames[i] & 1;
	}
	return NULL;
}

static const struct etm_unit *unit_of_cpu(const struct etm_settings *settings, u32 cpu)
{
	vector_for_each(unit, &settings->units) {
		if (unit->cpu == cpu)
			return unit;
	}
	return NULL;
}

/* `writer` is the unit of the CPU that filled the buffer, if that is known. */
static const struct etm_unit *unit_of_id(const struct etm_settings *settings, u8 id,
					 const struct etm_unit *writer)
{
	vector_for_each(unit, &settings->units) {
		if (unit->trace_id == id && (!writer || unit->sink == writer->sink))
			return unit;
	}
	return NULL;
}

static struct error *assign(struct planner *planner, const struct aux_buffer *buffer,
			    const struct etm_unit *unit, const struct fragment *fragment)
{
	struct trace *trace = planner->trace;
	bool per_thread = buffer->cpu == UINT32_MAX;
	s32 tid = per_thread ? buffer->tid : -1;
	struct trace_queue queue = {
		.cpu = per_thread ? UINT32_MAX : unit->cpu,
		.unit = unit - planner->settings->units.items,
	};
	struct table_slot *slot = table_insert(&planner->queues, (u64)tid << 32 | queue.unit);
	fragments *list;
	bool follows;

	TRY_ALLOC(slot);
	if (!slot->number) {
		TRY_ALLOC(vector_push(&trace->queues, queue));
		slot->number = trace->queues.count;
	}
	list = &trace->queues.items[slot->number - 1].fragments;
	/* A buffer's first fragment may follow a snapshot that it repeats in full. */
	follows = fragment->follows && fragment > buffer->fragments.items && list->count &&
		  vector_last(list)->file_offset == fragment[-1].file_offset;
	TRY_ALLOC(vector_push(list, *fragment));
	vector_last(list)->follows = follows;
	/* The thread and the loss are those of the CPU that filled the buffer. */
	if (!per_thread && unit->cpu != buffer->cpu) {
		vector_last(list)->thread =
			history_turn(trace->history, unit->cpu, fragment->moment).thread;
		vector_last(list)->data_lost = false;
	}
	return NULL;
}

static struct error *assign_fragment(struct planner *planner, const struct aux_buffer *buffer,
				     const struct fragment *fragment)
{
	const struct etm_settings *settings = planner->settings;
	const struct etm_unit *writer = unit_of_cpu(settings, fragment->cpu);
	bool present[TRACE_ID_COUNT] = {};

	if (fragment->without_frames) {
		const struct etm_unit *unit = writer ?: settings->units.items;

		return unit ? assign(planner, buffer, unit, fragment) : NULL;
	}
	TRY(find_ids(planner, fragment, present));
	/* The rest of a range that was saved in two parts need not name its unit again. */
	if (writer && fragment->follows && !fragment->restarts)
		present[writer->trace_id] = true;
	for (u8 id = 1; id < FIRST_RESERVED_ID; id++) {
		const struct etm_unit *unit = present[id] ? unit_of_id(settings, id, writer) : NULL;

		if (unit)
			TRY(assign(planner, buffer, unit, fragment));
	}
	return NULL;
}

static int compare_fragments(const void *left, const void *right)
{
	const struct fragment *a = left, *b = right;

	return COMPARE(a->moment, b->moment) ?: COMPARE(a->file_offset, b->file_offset);
}

static struct error *assign_all(struct planner *planner)
{
	TRY_ALLOC(planner->frames);
	vector_for_each(buffer, &planner->trace->index.buffers) {
		vector_for_each(fragment, &buffer->fragments)
			TRY(assign_fragment(planner, buffer, fragment));
	}
	vector_for_each(queue, &planner->trace->queues)
		vector_sort(&queue->fragments, compare_fragments);
	return NULL;
}

struct error *etm_plan(struct trace *trace)
{
	struct planner planner = { trace, trace->settings, .frames = malloc(SCAN_SIZE) };
	struct error *error = assign_all(&planner);

	table_deinit(&planner.queues);
	free(planner.frames);
	return error;
}
