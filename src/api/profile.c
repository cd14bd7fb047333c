/*
 * A profile for other programs. It is counted by reference, since exported tables borrow from it.
 */
#include "api/api.h"
#include "api/tables.h"
#include "base/parallel.h"
#include "profile/collect.h"
#include "profile/merge.h"

struct perfsym_profile {
	struct profile profile;
	atomic_size_t references;
};

/* Moves the profile into a new handle. */
static struct error *publish(struct profile *profile, struct perfsym_profile **handle)
{
	TRY_ALLOC(*handle = malloc(sizeof(**handle)));
	**handle = (struct perfsym_profile){ *profile, 1 };
	*profile = (struct profile){};
	return NULL;
}

static void release(void *context)
{
	struct perfsym_profile *handle = context;

	if (!handle || --handle->references)
		return;
	profile_deinit(&handle->profile);
	free(handle);
}

void perfsym_profile_close(struct perfsym_profile *profile)
{
	release(profile);
}

static struct error *read_profile(const char *path, const struct perfsym_options *given,
				  struct perfsym_profile **handle)
{
	CLEANUP(api_options_deinit) struct api_options options = {};
	CLEANUP(profile_deinit) struct profile profile = {};
	struct session *session;

	TRY(api_options_init(&options, given));
	options.session.recording.may_map = true;
	TRY(session_open(path, &options.session, &session));

	struct profile_options wanted = { .call_chains = true,
					  .time_index = options.given.flags & PERFSYM_TIME_INDEX };
	struct error *error = profile_collect(session, &wanted, &profile);

	tally_report_losses(&session->tally, &options.log);
	session_close(session);
	error = error_first(error, shrinkage_check(&options.known_shrinkage));
	if (error && error->code != ERROR_CORRUPT)
		return error;
	return error_first(publish(&profile, handle), error);
}

struct perfsym_error *perfsym_profile_read(const char *path, const struct perfsym_options *options,
					   struct perfsym_profile **profile)
{
	*profile = NULL;
	return api_error(read_profile(path, options, profile));
}

static struct error *merge(struct perfsym_profile *const *parts, size_t count,
			   struct perfsym_profile **handle)
{
	CLEANUP(profile_merger_deinit) struct profile_merger merger = {};

	for (size_t i = 0; i < count; i++)
		TRY(profile_merge_copy(&merger, &parts[i]->profile, 1, parallel_default_threads()));
	return publish(&merger.profile, handle);
}

struct perfsym_error *perfsym_profile_merge(struct perfsym_profile *const *parts, size_t count,
					    struct perfsym_profile **profile)
{
	*profile = NULL;
	return api_error(merge(parts, count, profile));
}

static struct error *export_table(struct perfsym_profile *handle, const char *name,
				  struct ArrowArrayStream *stream)
{
	table_filler *fill = table_filler_find(name);

	if (!fill)
		return error_create(ERROR_NOT_FOUND, "a profile has no table '%s'", name);

	struct arrow_table *table = calloc(1, sizeof(*table));

	TRY_ALLOC(table);
	handle->references++;
	table->lender = handle;
	table->release_lender = release;
	fill(&handle->profile, table);
	return arrow_export(table, stream);
}

struct perfsym_error *perfsym_profile_table(struct perfsym_profile *profile, const char *name,
					    struct ArrowArrayStream *stream)
{
	*stream = (struct ArrowArrayStream){};
	return api_error(export_table(profile, name, stream));
}
