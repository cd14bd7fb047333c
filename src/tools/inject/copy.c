#include "tools/inject/copy.h"

#define BATCH_SIZE (256 * KIB)

struct replay {
	struct view view;
	struct inject *inject;
};

struct replay_worker {
	struct inject *inject;
	struct resolver *resolver;
};

static bool is_listed(const struct recording *recording, const struct record *record)
{
	struct build_id_record entry;
	struct error *error = build_id_record_parse(record, &entry);
	bool listed = !error && recording_build_id(recording, entry.path, false);

	error_destroy(error);
	return listed;
}

/* Whether the output's header says what this record does. */
static bool is_in_header(const struct inject *inject, const struct record *record)
{
	const struct recording *recording = inject->session->recording;
	bool is_pipe = recording->form == RECORDING_PIPE;
	bool is_known = recording->seekable || record->offset < inject->defined_up_to;

	switch (record->type) {
	case RECORD_ATTR:
		return is_pipe && is_known;
	case RECORD_BUILD_ID:
		return is_pipe ? is_known : is_listed(recording, record);
	case RECORD_FEATURE:
	case RECORD_TRACING_DATA:
		return is_pipe && record->offset < inject->defined_up_to;
	default:
		return false;
	}
}

/* Appends what the stages from `first` on make of the record, or the record itself. */
static struct error *run_stages(const struct inject *inject, size_t first, struct rewrite *rewrite)
{
	const struct record *record = rewrite->record;

	for (size_t i = first; i < inject->stages.count && !rewrite->replaced; i++) {
		struct inject_stage *stage = inject->stages.items[i];

		if (stage->rewrite)
			TRY(stage->rewrite(stage, rewrite));
	}
	if (!rewrite->replaced)
		buffer_append(&rewrite->out->out, record->data,
			      record->size + record->payload_size);
	return NULL;
}

static struct error *rewrite_record(const struct inject *inject, struct rewrite *rewrite)
{
	if (rewrite->record->type >= RECORD_FIRST_TOOL_TYPE &&
	    is_in_header(inject, rewrite->record))
		return NULL;
	return run_stages(inject, 0, rewrite);
}

struct error *copy_aside(const struct inject *inject, const struct inject_stage *stage,
			 struct rewrite rewrite, struct composer *out)
{
	size_t own = 0;

	while (inject->stages.items[own] != stage)
		own++;
	rewrite.out = out;
	rewrite.replaced = false;
	TRY(run_stages(inject, own + 1, &rewrite));
	return composer_check(out);
}

/* The writer must be told where each piece of a trace begins. */
static struct error *write_with_trace(struct writer *writer, struct bytes records, bool swap)
{
	for (struct cursor rest = cursor_over(records, swap); cursor_left(&rest);) {
		struct cursor fields = rest;
		u32 type = cursor_u32(&fields);

		cursor_skip(&fields, sizeof(u16));

		u16 size = cursor_u16(&fields);
		struct bytes record = cursor_bytes(&rest, MAX(size, RECORD_HEADER_SIZE));

		if (type == RECORD_AUXTRACE) {
			TRY(writer_write_auxtrace(writer, record));
			record = cursor_bytes(&rest,
					      size > RECORD_HEADER_SIZE ? cursor_u64(&fields) : 0);
		} else if (type == RECORD_TRACING_DATA) {
			/* Its length depends on its writer, and nothing after it needs an index. */
			TRY(writer_write_plain(writer, record));
			record = cursor_bytes(&rest, cursor_left(&rest));
		}
		TRY(writer_write_plain(writer, record));
	}
	return NULL;
}

static struct error *write_records(struct inject *inject, struct bytes records)
{
	const struct recording *recording = inject->session->recording;

	if (recording->has_auxtrace)
		TRY(write_with_trace(inject->writer, records, recording->swap));
	else
		TRY(writer_write_plain(inject->writer, records));
	/* A live pipe may now be silent for long. */
	return recording->seekable ? NULL : writer_flush(inject->writer);
}

static struct error *write_batch(struct inject *inject, struct composer *batch)
{
	TRY(composer_check(batch));
	TRY(write_records(inject, buffer_bytes(&batch->out)));
	batch->out.size = 0;
	return NULL;
}

static struct error *copy_directly(struct inject *inject)
{
	struct recording *recording = inject->session->recording;
	/* The parts of a directory have no rounds by which a reader could merge them later. */
	const struct read_options options = { .order = recording->parts.count > 1 ?
							       READ_BY_TIME :
							       READ_AS_STORED };
	CLEANUP(record_source_close) struct record_source *source = NULL;
	CLEANUP(composer_deinit) struct composer batch = { .swap = recording->swap };

	TRY(reader_open(recording, options, &source));
	for (;;) {
		struct record record;
		struct error *error = source->next(source, &record);

		if (error || !record.data)
			return error_first(write_batch(inject, &batch), error);
		TRY(rewrite_record(inject, &(struct rewrite){ .record = &record, .out = &batch }));
		if (batch.out.size >= BATCH_SIZE || record.type == RECORD_FINISHED_ROUND)
			TRY(write_batch(inject, &batch));
	}
}

bool copy_can_be_verbatim(const struct inject *inject)
{
	const struct recording *recording = inject->session->recording;

	vector_for_each(stage, &inject->stages) {
		if ((*stage)->rewrite)
			return false;
	}
	return recording->form == RECORDING_FILE && !recording->unfinished &&
	       !recording->has_auxtrace && !recording_has_feature(recording, FEATURE_COMPRESSED) &&
	       recording->parts.items[0].end != UINT64_MAX;
}

struct error *copy_verbatim(struct inject *inject)
{
	const struct recording_part *part = inject->session->recording->parts.items;

	return writer_copy_records(inject->writer, part->fd, part->path, part->start,
				   part->end - part->start);
}

static struct error *init_worker(struct view *view, void *worker, struct resolver *resolver)
{
	*(struct replay_worker *)worker =
		(struct replay_worker){ container_of(view, struct replay, view)->inject, resolver };
	return NULL;
}

static struct error *replay_sample(void *state, const struct item *item,
				   const struct sample *sample, struct buffer *out)
{
	const struct replay_worker *worker = state;
	struct composer composer = { .out = *out,
				     .swap = worker->inject->session->recording->swap };
	struct error *error = rewrite_record(worker->inject, &(struct rewrite){
								     .record = &item->record,
								     .item = item,
								     .sample = sample,
								     .resolver = worker->resolver,
								     .out = &composer,
							     });

	*out = composer.out;
	return error ? error : composer_check(&composer);
}

static struct error *replay_record(void *worker, const struct item *item, struct buffer *out)
{
	return replay_sample(worker, item, NULL, out);
}

static struct error *emit(struct view *view, struct bytes output)
{
	return write_records(container_of(view, struct replay, view)->inject, output);
}

struct error *copy_records(struct inject *inject)
{
	struct replay replay = {
		.view = { .wants_all_records = true,
			  .whole_samples = true,
			  .needs_no_names = true,
			  .worker_size = sizeof(struct replay_worker),
			  .worker_init = init_worker,
			  .sample = replay_sample,
			  .record = replay_record,
			  .emit = emit },
		.inject = inject,
	};
	bool replays = false;

	vector_for_each(stage, &inject->stages) {
		replays |= (*stage)->replay;
		replay.view.serial |= (*stage)->serial;
	}
	return replays ? session_run(inject->session, &replay.view) : copy_directly(inject);
}
