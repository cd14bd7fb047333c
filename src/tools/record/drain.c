#include "tools/record/state.h"

/* One pass over one ring. Records are written straight from it, in stretches as long as can be. */
struct pass {
	struct recorder *recorder;
	struct ring *ring;
	u64 written; /* the position up to which the output has it */
};

static struct error *write_up_to(struct pass *pass, u64 end)
{
	while (pass->written < end) {
		struct bytes stretch = ring_stretch(pass->ring, pass->written, end);

		pass->written += stretch.size;
		TRY(output_write(&pass->recorder->output, stretch));
	}
	return NULL;
}

/* Records are multiples of eight bytes long, so a header never wraps. */
static struct record frame_record(const struct pass *pass, u64 position, u64 head)
{
	struct bytes stretch = ring_stretch(pass->ring, position, head);
	struct perf_event_header header;

	memcpy(&header, stretch.data, sizeof(header));

	struct record record = {
		.data = stretch.data, .type = header.type, .misc = header.misc, .size = header.size
	};

	if (record.size < RECORD_HEADER_SIZE || record.size > head - position)
		return (struct record){};
	if (record.size > stretch.size) {
		u8 *whole = pass->recorder->unwrapped;

		memcpy(mempcpy(whole, stretch.data, stretch.size), pass->ring->data,
		       record.size - stretch.size);
		record.data = whole;
	}

	const struct event *event = events_of_record(&pass->recorder->events, record.type,
						     (struct bytes){ record.data, record.size });

	if (event && record.type == RECORD_SAMPLE && event->time_offset)
		record.time = load_u64(record.data + event->time_offset, false);
	else if (event && record.type != RECORD_SAMPLE && event->trailer_time_offset)
		record.time =
			load_u64(record.data + record.size - event->trailer_time_offset, false);
	record.event = event;
	return record;
}

static struct error *see_mapping(struct pass *pass, const struct record *record, u64 position)
{
	struct recorder *recorder = pass->recorder;
	struct record_origin origin = { .attr = &record->event->attr };
	struct mmap_record mapping;

	TRY(mmap_record_parse(record, &mapping));
	sample_id_parse(record, &origin.id);
	/* The kernel never gives the vdso's ID, and we know it at once, so it goes in directly. */
	if (capture_identify_vdso(recorder->capture, &mapping)) {
		TRY(write_up_to(pass, position));
		pass->written += record->size;
		compose_mmap(&recorder->scratch, RECORD_MMAP2, record->misc, &mapping, &origin);
		TRY(recorder_write_scratch(recorder));
	}
	return capture_note_mapping(recorder->capture, record_cpu_mode(record), &mapping, &origin);
}

static void count_sample(struct recorder *recorder, u64 time)
{
	struct file_tally *file = &recorder->file;

	recorder->outcome.samples++;
	if (!file->first_time || time < file->first_time)
		file->first_time = time;
	file->last_time = MAX(file->last_time, time);
}

static void count_lost(struct recorder *recorder, const struct record *record)
{
	struct cursor body = record_body(record);

	if (record->type == RECORD_LOST)
		cursor_skip(&body, sizeof(u64)); /* the ID */
	recorder->outcome.lost += cursor_u64(&body);
}

/* The next file must describe the processes that have joined the target by then. */
static struct error *follow_fork(struct recorder *recorder, const struct record *record)
{
	struct task_record task;

	if (!switches_output(&recorder->options->switching) || target_is_cpus(&recorder->target))
		return NULL;
	TRY(task_record_parse(record, &task));
	TRY_ALLOC(number_set_add(&recorder->target.processes, task.pid));
	return NULL;
}

static struct error *see_record(struct pass *pass, const struct record *record, u64 position)
{
	if (record->type == RECORD_MMAP2)
		return see_mapping(pass, record, position);
	if (record->type == RECORD_SAMPLE)
		count_sample(pass->recorder, record->time);
	else if (record->type == RECORD_LOST || record->type == RECORD_LOST_SAMPLES)
		count_lost(pass->recorder, record);
	else if (record->type == RECORD_FORK)
		TRY(follow_fork(pass->recorder, record));
	return capture_note_record(pass->recorder->capture, record);
}

static struct error *drain_ring(struct recorder *recorder, struct ring *ring)
{
	struct pass pass = { recorder, ring, ring_tail(ring) };
	u64 head = ring_head(ring);

	if (head == pass.written)
		return NULL;
	for (u64 position = pass.written; position < head;) {
		struct record record = frame_record(&pass, position, head);

		if (!record.size)
			return error_create(ERROR_CORRUPT, "the kernel wrote a malformed record");
		if (record.event)
			TRY(see_record(&pass, &record, position));
		position += record.size;
	}
	TRY(write_up_to(&pass, head));
	ring->was_full |= ring_head(ring) - ring_tail(ring) + RECORD_MAX_SIZE >= ring->size;
	ring_consume(ring, head);
	recorder->file.round_is_open = true;
	return NULL;
}

/* The round of the passes so far ends here, if the capture has nothing more to add to it. */
static struct error *write_amendments(struct recorder *recorder)
{
	bool settled = capture_take_amendments(recorder->capture, &recorder->scratch);

	TRY(recorder_write_scratch(recorder));
	if (!settled || !recorder->file.round_is_open)
		return NULL;
	recorder->file.round_is_open = false;
	return output_commit(&recorder->output, OUTPUT_END_ROUND);
}

struct error *recorder_drain(struct recorder *recorder, bool flush)
{
	TRY(write_amendments(recorder));
	vector_for_each(ring, &recorder->rings.list)
		TRY(drain_ring(recorder, ring));
	TRY(tracing_drain(&recorder->tracing, &recorder->output, &recorder->file.round_is_open));
	capture_submit(recorder->capture);
	return output_commit(&recorder->output, flush ? OUTPUT_FLUSH : OUTPUT_PASS_ON);
}
