/* The pipeline turned inside out: the caller pulls, and its thread is the only worker. */
#include "api/api.h"
#include "pipeline/sequencer.h"

struct perfsym_recording {
	struct api_options options;
	struct session *session;
	struct view samples_only;
	struct sequencer sequencer;
	struct resolver *resolver;
	struct batch batch;
	size_t next_item;
	struct error *damage;

	struct api_stack stack;
	struct perfsym_sample sample;
};

static struct error *start(struct perfsym_recording *recording, const char *path,
			   const struct perfsym_options *options)
{
	TRY(api_options_init(&recording->options, options));
	TRY(session_open(path, &recording->options.session, &recording->session));
	TRY(resolver_create(recording->session->catalog, &recording->resolver));
	TRY(session_prepare_names(recording->session));
	return sequencer_init(&recording->sequencer, recording->session, &recording->samples_only,
			      recording->session->options.jobs);
}

struct perfsym_error *perfsym_recording_open(const char *path,
					     const struct perfsym_options *options,
					     struct perfsym_recording **recording)
{
	*recording = calloc(1, sizeof(**recording));

	struct error *error = *recording ? start(*recording, path, options) : error_no_memory();

	if (error)
		perfsym_recording_close(TAKE(*recording));
	return api_error(error);
}

void perfsym_recording_close(struct perfsym_recording *recording)
{
	if (!recording)
		return;
	api_stack_deinit(&recording->stack);
	error_destroy(recording->damage);
	batch_deinit(&recording->batch);
	resolver_destroy(recording->resolver);
	sequencer_deinit(&recording->sequencer);
	session_close(recording->session);
	api_options_deinit(&recording->options);
	free(recording);
}

static struct error *publish(struct perfsym_recording *recording, const struct item *item,
			     const struct sample *sample)
{
	struct frame leaf = { .address = sample->ip, .mode = sample->mode };
	struct stack stack;

	TRY(resolver_stack(recording->resolver, item, sample,
			   (struct stack_request){ .max_frames = SIZE_MAX }, &stack));
	if (!stack.count) {
		leaf.location =
			resolver_locate(recording->resolver, item->scene, leaf.mode, leaf.address);
		stack.frames = &leaf;
		stack.count = 1;
	}
	TRY(api_stack_fill(&recording->stack, stack, &recording->options.session.symbols));
	recording->sample = (struct perfsym_sample){
		.time = sample->id.time,
		.period = sample->period,
		.event = item->event->name,
		.comm = item->scene->comm,
		.stack = &recording->stack.published,
		.pid = sample->id.pid,
		.tid = sample->id.tid,
		.cpu = (s32)sample->id.cpu,
	};
	return resolver_check(recording->resolver);
}

static struct error *advance(struct perfsym_recording *recording,
			     const struct perfsym_sample **next)
{
	struct batch *batch = &recording->batch;

	while (recording->next_item < batch->items.count || !recording->sequencer.ended) {
		struct sample sample;

		if (recording->next_item == batch->items.count) {
			sequencer_fill(&recording->sequencer, batch);
			recording->next_item = 0;
			continue;
		}

		const struct item *item = &batch->items.items[recording->next_item++];

		if (item_sample(item, &sample)) {
			TRY(publish(recording, item, &sample));
			*next = &recording->sample;
			return NULL;
		}
		if (!recording->damage)
			recording->damage = error_wrap(record_malformed(&item->record), "%s",
						       recording->session->recording->path);
	}
	return NULL;
}

struct perfsym_error *perfsym_recording_next(struct perfsym_recording *recording,
					     const struct perfsym_sample **sample)
{
	*sample = NULL;

	struct error *error = advance(recording, sample);

	if (*sample)
		return NULL;
	recording->sequencer.ended = true;
	recording->next_item = recording->batch.items.count;
	error = error_first(error, TAKE(recording->sequencer.failure));
	return api_error(error_first(error, TAKE(recording->damage)));
}
