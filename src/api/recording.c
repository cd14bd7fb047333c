/*
 * A recording sample by sample. With one job the caller's thread is the pipeline's only worker, and
 * takes one step for each sample. With more, it takes whole batches from a relay.
 */
#include "api/relay.h"
#include "api/sample.h"

struct perfsym_recording {
	struct api_options options;
	struct session *session;
	struct view view;
	struct driver *driver; /* NULL after the last sample */
	struct relay *relay;   /* NULL with one job */

	struct buffer packed;
	size_t position; /* of the next sample in it */
	struct api_sample sample;
};

struct packer {
	struct perfsym_recording *recording;
	struct resolver *resolver;
};

static struct error *init_packer(struct view *view, void *worker, struct resolver *resolver)
{
	*(struct packer *)worker =
		(struct packer){ container_of(view, struct perfsym_recording, view), resolver };
	return NULL;
}

static struct error *pack(void *worker, const struct item *item, const struct sample *sample,
			  struct buffer *out)
{
	const struct packer *packer = worker;
	struct perfsym_recording *recording = packer->recording;

	return api_sample_pack(packer->resolver, item, sample,
			       recording->options.given.flags & PERFSYM_BRANCHES,
			       recording->relay ? out : &recording->packed);
}

static struct error *emit(struct view *view, struct bytes output)
{
	return relay_put(container_of(view, struct perfsym_recording, view)->relay, output);
}

static struct error *start(struct perfsym_recording *recording, const char *path,
			   const struct perfsym_options *options)
{
	const struct session_options *own = &recording->options.session;

	recording->view = (struct view){ .worker_size = sizeof(struct packer),
					 .worker_init = init_packer,
					 .sample = pack,
					 .emit = emit };
	recording->sample.options = &own->symbols;
	TRY(api_options_init(&recording->options, options));
	TRY(session_open(path, own, &recording->session));
	TRY(tracing_data_parse(recording->session->recording, &recording->sample.tracing));

	/* A worker that waits for a pipe could keep the caller from closing the recording. */
	unsigned int workers = own->jobs && recording->session->recording->seekable ? own->jobs : 1;

	TRY(driver_open(recording->session, &recording->view, workers, &recording->driver));
	return workers > 1 ? relay_start(recording->driver, &recording->relay) : NULL;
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
	relay_stop(recording->relay);
	api_sample_deinit(&recording->sample);
	buffer_deinit(&recording->packed);
	driver_close(&recording->driver);
	session_close(recording->session);
	api_options_deinit(&recording->options);
	free(recording);
}

/* False at the end of the run. */
static bool refill(struct perfsym_recording *recording)
{
	recording->position = recording->packed.size = 0;
	if (recording->relay)
		return relay_take(recording->relay, &recording->packed);
	while (driver_step(recording->driver)) {
		if (recording->packed.size)
			return true;
	}
	return false;
}

struct perfsym_error *perfsym_recording_next(struct perfsym_recording *recording,
					     const struct perfsym_sample **sample)
{
	struct error *error = NULL;

	*sample = NULL;
	if (!recording->driver)
		return NULL;
	if (recording->position < recording->packed.size || refill(recording)) {
		error = api_sample_publish(&recording->sample, &recording->packed,
					   &recording->position);
		if (!error) {
			*sample = &recording->sample.published;
			return NULL;
		}
	}
	relay_stop(recording->relay);
	recording->relay = NULL;
	error = error_first(error, driver_finish(recording->driver));
	driver_close(&recording->driver);
	tally_report_losses(&recording->session->tally, &recording->options.log);
	return api_error(error_first(error, shrinkage_check(&recording->options.known_shrinkage)));
}
