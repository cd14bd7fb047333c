/* A recording sample by sample: the caller's thread is the pipeline's only worker. */
#include "api/api.h"
#include "pipeline/driver.h"

struct perfsym_recording {
	struct api_options options;
	struct session *session;
	struct view view;
	struct driver *driver; /* NULL after the last sample */
	struct resolver *resolver;

	struct api_stack stack;
	struct perfsym_sample sample;
	bool has_sample;
};

static struct error *publish(void *worker, const struct item *item, const struct sample *sample,
			     UNUSED struct buffer *out)
{
	struct perfsym_recording *recording = *(struct perfsym_recording **)worker;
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
	recording->has_sample = true;
	return resolver_check(recording->resolver);
}

static struct error *init_worker(struct view *view, void *worker, struct resolver *resolver)
{
	struct perfsym_recording *recording = container_of(view, struct perfsym_recording, view);

	*(struct perfsym_recording **)worker = recording;
	recording->resolver = resolver;
	return NULL;
}

static struct error *start(struct perfsym_recording *recording, const char *path,
			   const struct perfsym_options *options)
{
	recording->view = (struct view){ .worker_size = sizeof(struct perfsym_recording *),
					 .worker_init = init_worker,
					 .sample = publish };
	TRY(api_options_init(&recording->options, options));
	TRY(session_open(path, &recording->options.session, &recording->session));
	return driver_open(recording->session, &recording->view, 1, &recording->driver);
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
	driver_close(&recording->driver);
	session_close(recording->session);
	api_options_deinit(&recording->options);
	free(recording);
}

struct perfsym_error *perfsym_recording_next(struct perfsym_recording *recording,
					     const struct perfsym_sample **sample)
{
	*sample = NULL;
	if (!recording->driver)
		return NULL;
	recording->has_sample = false;
	while (driver_step(recording->driver)) {
		if (recording->has_sample) {
			*sample = &recording->sample;
			return NULL;
		}
	}

	struct error *error = driver_finish(recording->driver);

	driver_close(&recording->driver);
	return api_error(error);
}
