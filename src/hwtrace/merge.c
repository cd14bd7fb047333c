#include "hwtrace/merge.h"

#include "hwtrace/decoding.h"
#include "hwtrace/synthesizer.h"

struct track {
	steps run;
	size_t at;
	u64 order, moment; /* of the step at `at` */
	struct strand strand;
};

struct merger {
	struct record_source source;
	const struct trace *trace;
	struct decoding *decoding;
	struct synthesizer synthesizer;

	struct track *tracks;
	VECTOR(struct track *) heap; /* those that have not ended, the earliest first */
	bool started;

	struct record_source *file;
	struct record waiting;	   /* the file's next record, if `data` is not NULL */
	struct error *file_damage; /* kept until the trace has been given too */
	bool file_ended;
};

static bool earlier(const struct track *a, const struct track *b)
{
	return a->order < b->order || (a->order == b->order && a < b);
}

static void sift_down(struct merger *merger, size_t index)
{
	struct track **heap = merger->heap.items;

	for (size_t child; (child = 2 * index + 1) < merger->heap.count; index = child) {
		struct track *parent = heap[index];

		if (child + 1 < merger->heap.count && earlier(heap[child + 1], heap[child]))
			child++;
		if (!earlier(heap[child], parent))
			break;
		heap[index] = heap[child];
		heap[child] = parent;
	}
}

/* Makes sure that the track has a step, and notes when it happens. */
static struct error *look_ahead(struct merger *merger, struct track *track, bool *moved)
{
	const struct step *step;

	if (track->at == track->run.count) {
		TRY(decoding_next(merger->decoding, track - merger->tracks, &track->run));
		track->at = 0;
	}
	step = &track->run.items[track->at];
	*moved = step->kind == STEP_STAMP;
	if (*moved) {
		track->order = step->stamp.order;
		track->moment = step->stamp.moment;
	}
	return NULL;
}

static struct error *start_tracks(struct merger *merger)
{
	size_t count = merger->trace->queues.count;
	bool moved;

	merger->started = true;
	for (size_t i = 0; i < count; i++) {
		TRY(look_ahead(merger, &merger->tracks[i], &moved));
		TRY_ALLOC(vector_push(&merger->heap, &merger->tracks[i]));
	}
	for (size_t i = count / 2; i--;)
		sift_down(merger, i);
	return NULL;
}

static struct error *advance_earliest(struct merger *merger)
{
	struct track *track = merger->heap.items[0];
	struct step *step = &track->run.items[track->at];
	bool done, moved = true;

	TRY(synthesizer_step(&merger->synthesizer, &track->strand, step, &done));
	if (!done)
		return NULL;
	if (step->kind == STEP_END) {
		merger->heap.items[0] = merger->heap.items[--merger->heap.count];
		vector_deinit(&track->run);
		if (!merger->heap.count)
			synthesizer_report(&merger->synthesizer);
	} else {
		track->at++;
		TRY(look_ahead(merger, track, &moved));
	}
	if (moved)
		sift_down(merger, 0);
	return NULL;
}

static struct error *read_file(struct merger *merger)
{
	struct error *error = merger->file->next(merger->file, &merger->waiting);

	if (error && error->code != ERROR_CORRUPT)
		return error;
	merger->file_damage = error;
	if (error)
		merger->waiting.data = NULL;
	merger->file_ended = !merger->waiting.data;
	return NULL;
}

static bool file_is_next(const struct merger *merger)
{
	const struct record *waiting = &merger->waiting;
	u64 moment, trace_at;

	if (!waiting->data || !merger->heap.count)
		return waiting->data;
	moment = trace_moment(merger->trace, waiting);
	trace_at = merger->heap.items[0]->moment;
	/* Code cannot run before it is mapped, nor after its thread has gone. */
	return waiting->type == RECORD_EXIT ? moment < trace_at : moment <= trace_at;
}

/* The trace's own is copied, since a command may read it more than once. */
static struct error *take_damage(struct merger *merger)
{
	const struct error *damage = merger->trace->damage;

	return error_first(damage ? error_create(damage->code, "%s", damage->message) : NULL,
			   TAKE(merger->file_damage));
}

static struct error *merger_next(struct record_source *source, struct record *record)
{
	struct merger *merger = container_of(source, struct merger, source);

	if (!merger->started)
		TRY(start_tracks(merger));
	while (!sample_queue_take(&merger->synthesizer.samples, record)) {
		if (!merger->waiting.data && !merger->file_ended)
			TRY(read_file(merger));
		if (file_is_next(merger)) {
			*record = merger->waiting;
			merger->waiting.data = NULL;
			break;
		}
		if (!merger->heap.count) {
			record->data = NULL;
			return take_damage(merger);
		}
		TRY(advance_earliest(merger));
	}
	return NULL;
}

static void merger_destroy(struct record_source *source)
{
	struct merger *merger = container_of(source, struct merger, source);

	decoding_stop(merger->decoding);
	for (size_t i = 0; merger->tracks && i < merger->trace->queues.count; i++)
		vector_deinit(&merger->tracks[i].run);
	free(merger->tracks);
	vector_deinit(&merger->heap);
	synthesizer_deinit(&merger->synthesizer);
	error_destroy(merger->file_damage);
	record_source_close(&merger->file);
	free(merger);
}

struct error *trace_merge(const struct trace *trace, const struct trace_events *events,
			  unsigned int jobs, struct record_source **source)
{
	struct merger *merger = calloc(1, sizeof(*merger));

	TRY_ALLOC(merger);
	merger->source = (struct record_source){ .next = merger_next, .destroy = merger_destroy };
	merger->trace = trace;
	merger->file = *source;
	*source = &merger->source;
	synthesizer_init(&merger->synthesizer, trace, events);
	TRY_ALLOC(merger->tracks = calloc(trace->queues.count + 1, sizeof(*merger->tracks)));
	return decoding_start(trace, jobs, &merger->decoding);
}
