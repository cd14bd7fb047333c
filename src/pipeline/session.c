#include "pipeline/session.h"

#include "base/parallel.h"
#include "hwtrace/hwtrace.h"
#include "pipeline/driver.h"
#include "pipeline/prefetch.h"
#include "symbols/kernel/prefetch.h"

static struct error *load(struct session *session, const char *path)
{
	struct session_options *options = &session->options;

	TRY(parallel_choose_threads(&options->jobs));
	TRY(recording_open(path, &options->recording, &session->recording));
	TRY(clock_choose(session->recording, options->clock, &session->clock));
	TRY(catalog_create(&options->symbols, session->recording, &session->catalog));
	TRY(hwtrace_create(session->catalog, &options->itrace, &session->hwtrace));
	return filter_create(&options->filter, session->recording, &session->filter);
}

struct error *session_open(const char *path, const struct session_options *options,
			   struct session **session)
{
	struct session *opened = calloc(1, sizeof(*opened));

	TRY_ALLOC(opened);
	opened->options = *options;

	struct error *error = load(opened, path);

	if (error)
		session_close(opened);
	else
		*session = opened;
	return error;
}

void session_close(struct session *session)
{
	if (!session)
		return;
	tally_deinit(&session->tally);
	filter_destroy(session->filter);
	hwtrace_destroy(session->hwtrace);
	catalog_destroy(session->catalog);
	recording_close(session->recording);
	interner_deinit(&session->comms);
	free(session);
}

struct error *session_prepare_names(struct session *session)
{
	if (session->prefetched)
		return NULL;
	session->prefetched = true;
	TRY(prefetch_session(session));
	kernel_prefetch(session->catalog);
	return NULL;
}

struct error *session_run(struct session *session, struct view *view)
{
	CLEANUP(driver_close) struct driver *driver = NULL;

	TRY(driver_open(session, view, view->serial ? 1 : session->options.jobs, &driver));
	driver_run(driver);
	return driver_finish(driver);
}
