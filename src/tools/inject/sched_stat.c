#include "tools/inject/sched_stat.h"

#include "formats/perfdata/recompose.h"
#include "formats/perfdata/tracing_data.h"
#include "tools/inject/copy.h"

#define SWITCH_EVENT "sched:sched_switch"
#define STAT_EVENTS "sched:sched_stat_"
#define EXIT_EVENT "sched:sched_process_exit"

struct kept_switch {
	struct record record;
	u8 data[];
};

struct sched_stat {
	struct inject_stage stage;
	const struct inject *inject;
	struct table pid_offsets; /* in the payload of each sched_stat event, by its index */
	struct table switches;	  /* the last, by tid */
};

static bool find_pid_offset(const struct trace_format *format, u64 *offset)
{
	static const char field[] = " pid;\toffset:";
	const char *text = (const char *)format->text.data;
	const char *found = memmem(text, format->text.size, field, strlen(field));

	return found &&
	       text_decimal(&(struct text){ found + strlen(field), text + format->text.size },
			    offset);
}

static struct error *prepare(struct inject_stage *stage, struct inject *inject)
{
	struct sched_stat *state = container_of(stage, struct sched_stat, stage);
	const struct recording *recording = inject->session->recording;
	CLEANUP(tracing_data_deinit) struct tracing_data data = {};
	bool has_switches = false;

	TRY(tracing_data_parse(recording, &data));
	vector_for_each(event, &recording->events.list) {
		const struct trace_format *format = tracing_data_find(&data, *event);
		struct table_slot *slot;
		u64 offset;

		has_switches |= strcmp((*event)->name, SWITCH_EVENT) == 0 && (*event)->tid_offset &&
				(*event)->time_offset && event_has(*event, SAMPLE_PERIOD);
		if (!starts_with((*event)->name, STAT_EVENTS) || !format ||
		    !find_pid_offset(format, &offset))
			continue;
		TRY_ALLOC(slot = table_insert(&state->pid_offsets, (*event)->index));
		slot->number = offset;
	}
	if (has_switches && state->pid_offsets.count)
		return NULL;
	return error_create(ERROR_USAGE,
			    "%s: it needs " SWITCH_EVENT
			    " with times and periods, and one of " STAT_EVENTS "*",
			    recording->path);
}

static void forget_switch(struct sched_stat *state, s32 tid)
{
	free(table_get(&state->switches, (u32)tid));
	table_remove(&state->switches, (u32)tid);
}

static struct error *keep_switch(struct sched_stat *state, s32 tid, const struct record *record)
{
	struct table_slot *slot = table_insert(&state->switches, (u32)tid);
	struct kept_switch *kept =
		slot ? realloc(slot->pointer, sizeof(*kept) + record->size) : NULL;

	TRY_ALLOC(kept);
	slot->pointer = kept;
	kept->record = *record;
	kept->record.data = memcpy(kept->data, record->data, record->size);
	return NULL;
}

/* A stack copy can be unwound only now, in its own scene. */
static struct error *take_switch(struct sched_stat *state, const struct rewrite *rewrite)
{
	CLEANUP(composer_deinit) struct composer rewritten = { .swap = rewrite->out->swap };
	struct record record = *rewrite->record;

	TRY(copy_aside(state->inject, &state->stage, *rewrite, &rewritten));
	if (!rewritten.out.size)
		return NULL;
	record.data = buffer_bytes(&rewritten.out).data;
	record.size = rewritten.out.size;
	return keep_switch(state, rewrite->sample->id.tid, &record);
}

static struct error *write_wait(struct sched_stat *state, struct rewrite *rewrite, u64 pid_offset)
{
	const struct sample *sample = rewrite->sample;
	struct cursor payload = cursor_over(sample->raw, rewrite->record->swap);

	cursor_skip(&payload, pid_offset);

	const struct kept_switch *kept = table_get(&state->switches, cursor_u32(&payload));

	if (payload.failed)
		return record_malformed(rewrite->record);
	if (kept)
		recompose_with_times(rewrite->out, &kept->record, sample->id.time, sample->period);
	return NULL;
}

static struct error *join(struct inject_stage *stage, struct rewrite *rewrite)
{
	struct sched_stat *state = container_of(stage, struct sched_stat, stage);
	const struct event *event = rewrite->record->event;

	if (!rewrite->sample)
		return NULL;

	const struct table_slot *pid_offset = table_find(&state->pid_offsets, event->index);

	rewrite->replaced = true;
	if (pid_offset)
		return write_wait(state, rewrite, pid_offset->number);
	if (strcmp(event->name, SWITCH_EVENT) == 0 && event->time_offset &&
	    event_has(event, SAMPLE_PERIOD))
		return take_switch(state, rewrite);
	if (strcmp(event->name, EXIT_EVENT) == 0)
		forget_switch(state, rewrite->sample->id.tid);
	else
		rewrite->replaced = false;
	return NULL;
}

static void destroy(struct inject_stage *stage)
{
	struct sched_stat *state = container_of(stage, struct sched_stat, stage);

	table_for_each(slot, &state->switches)
		free(slot->pointer);
	table_deinit(&state->switches);
	table_deinit(&state->pid_offsets);
	free(state);
}

struct error *inject_sched_stat(struct inject *inject)
{
	struct sched_stat *state = calloc(1, sizeof(*state));

	TRY_ALLOC(state);
	state->inject = inject;
	state->stage = (struct inject_stage){ .replay = true,
					      .serial = true,
					      .prepare = prepare,
					      .rewrite = join,
					      .destroy = destroy };
	return inject_add_stage(inject, &state->stage);
}
