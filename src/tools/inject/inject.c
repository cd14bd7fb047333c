#include "tools/inject/inject.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/output_file.h"
#include "base/parallel.h"
#include "formats/kernel/kcore.h"
#include "tools/inject/copy.h"

struct error *inject_init(struct inject *inject, struct session *session, const char *output_path)
{
	const struct recording *recording = session->recording;

	*inject = (struct inject){ .session = session,
				   .output_path = output_path,
				   .defined_up_to = recording->defined_up_to };
	TRY(output_file_spare_input(output_path, recording->path));
	return writer_open(output_path, (struct writer_options){ .swap = recording->swap },
			   &inject->writer);
}

void inject_deinit(struct inject *inject)
{
	vector_for_each(stage, &inject->stages) {
		if ((*stage)->destroy)
			(*stage)->destroy(*stage);
	}
	vector_deinit(&inject->stages);
	vector_deinit(&inject->events.list);
	vector_deinit(&inject->build_ids);
	writer_close(inject->writer);
	arena_deinit(&inject->arena);
}

struct error *inject_add_stage(struct inject *inject, struct inject_stage *stage)
{
	if (vector_push(&inject->stages, stage))
		return NULL;
	if (stage->destroy)
		stage->destroy(stage);
	return error_no_memory();
}

struct error *inject_set_attr(struct inject *inject, struct event *event, const struct attr *attr)
{
	size_t size = attr_smallest_size(attr);
	u8 *bytes = arena_alloc(&inject->arena, size);

	TRY_ALLOC(bytes);
	event->attr = *attr;
	event->attr.size = size;
	attr_encode(&event->attr, inject->session->recording->swap, bytes, size);
	event->raw_attr = (struct bytes){ bytes, size };
	inject->events_changed = true;
	return NULL;
}

struct error *inject_add_build_id(struct inject *inject, struct build_id_record entry)
{
	TRY_ALLOC(entry.path = arena_string(&inject->arena, entry.path));
	TRY_ALLOC(vector_push(&inject->build_ids, entry));
	return NULL;
}

static struct error *take_definitions(struct inject *inject)
{
	const struct recording *recording = inject->session->recording;

	vector_for_each(event, &recording->events.list) {
		struct event *copy = arena_copy(&inject->arena, *event, sizeof(**event));

		TRY_ALLOC(copy && vector_push(&inject->events.list, copy));
		/* Old files hold their names in a section that no one writes any more. */
		inject->events_changed |= copy->synthesized ||
					  (copy->name_recorded &&
					   !recording_has_feature(recording, FEATURE_EVENT_DESC));
	}
	memcpy(inject->features, recording->features, sizeof(inject->features));
	inject->features[FEATURE_BUILD_ID] = (struct bytes){};
	inject->features[FEATURE_COMPRESSED] = (struct bytes){};
	inject->features[FEATURE_DIR_FORMAT] = (struct bytes){};
	/* perf looks for the trace of a file, unlike that of a pipe, by its index. */
	if (recording->has_auxtrace && !inject->features[FEATURE_AUXTRACE].data)
		inject->features[FEATURE_AUXTRACE].data = (const u8 *)"";
	vector_for_each(entry, &recording->build_ids)
		TRY(inject_add_build_id(inject, *entry));
	return NULL;
}

static struct error *describe_events(struct inject *inject)
{
	CLEANUP(composer_deinit) struct composer out = { .swap = inject->session->recording->swap };

	vector_for_each(event, &inject->events.list)
		(*event)->index = event - inject->events.list.items;
	compose_event_desc(&out, &inject->events);
	TRY(writer_take_feature(inject->writer, FEATURE_EVENT_DESC, &out));
	inject->features[FEATURE_EVENT_DESC] = inject->features[FEATURE_GROUP_DESC] =
		(struct bytes){};
	compose_group_desc(&out, &inject->events);
	return out.out.size ? writer_take_feature(inject->writer, FEATURE_GROUP_DESC, &out) : NULL;
}

/* A file gets the whole table each time, and a pipe what it has not had yet. */
static struct error *send_build_ids(struct inject *inject)
{
	CLEANUP(composer_deinit) struct composer out = { .swap = inject->session->recording->swap };
	size_t first = writer_is_pipe(inject->writer) ? inject->build_ids_sent : 0;

	if (first == inject->build_ids.count)
		return NULL;
	for (size_t i = first; i < inject->build_ids.count; i++)
		compose_build_id(&out, &inject->build_ids.items[i]);
	inject->build_ids_sent = inject->build_ids.count;
	return writer_take_feature(inject->writer, FEATURE_BUILD_ID, &out);
}

static struct error *begin(struct inject *inject)
{
	if (inject->events_changed)
		TRY(describe_events(inject));
	vector_for_each(event, &inject->events.list)
		TRY(writer_add_event(inject->writer, *event));
	for (enum feature feature = 0; feature < FEATURE_COUNT; feature++) {
		if (inject->features[feature].data)
			TRY(writer_set_feature(inject->writer, feature, inject->features[feature]));
	}
	if (writer_is_pipe(inject->writer))
		TRY(send_build_ids(inject));
	return writer_begin(inject->writer);
}

static struct error *finish(struct inject *inject)
{
	const struct recording *recording = inject->session->recording;
	const struct timespec times[] = { { .tv_nsec = UTIME_OMIT }, recording->modified };
	struct stat status;

	vector_for_each(stage, &inject->stages) {
		if ((*stage)->finish)
			TRY((*stage)->finish(*stage, inject));
	}
	TRY(send_build_ids(inject));
	TRY(writer_finish(inject->writer));
	/* A recording's mtime tells which files were changed after it, so the copy keeps it. */
	if (!writer_is_pipe(inject->writer) && stat(inject->output_path, &status) == 0 &&
	    S_ISREG(status.st_mode))
		utimensat(AT_FDCWD, inject->output_path, times, 0);
	return NULL;
}

static void warn_of_losses(struct inject *inject)
{
	const struct recording *recording = inject->session->recording;
	const char *kcore = arena_format(&inject->arena, "%s/" KCORE_DIRECTORY, recording->path);

	for (int feature = FEATURE_HOSTNAME; feature < FEATURE_COUNT; feature++) {
		if (writer_is_pipe(inject->writer) && feature != FEATURE_AUXTRACE &&
		    inject->features[feature].size > PIPE_FEATURE_LIMIT)
			log_because(recording->options.log, LOG_WARNING, REASON_TOO_LARGE_FOR_PIPE,
				    "%s: feature %d is too large for a pipe", recording->path,
				    feature);
	}
	if (recording->form == RECORDING_DIRECTORY && kcore && access(kcore, F_OK) == 0)
		log_because(recording->options.log, LOG_WARNING, REASON_KCORE_LEFT_BEHIND,
			    "%s is not copied", kcore);
}

static struct error *prepare(struct inject *inject)
{
	vector_for_each(stage, &inject->stages) {
		if ((*stage)->prepare)
			TRY((*stage)->prepare(*stage, inject));
	}
	return NULL;
}

static bool is_verbatim(const struct inject *inject)
{
	return inject->input_is_sound && copy_can_be_verbatim(inject);
}

static bool may_copy_meanwhile(const struct inject *inject)
{
	vector_for_each(stage, &inject->stages) {
		if (!(*stage)->keeps_header)
			return false;
	}
	return inject->stages.count && copy_can_be_verbatim(inject) &&
	       writer_can_discard_records(inject->writer);
}

struct early_copy {
	struct inject *inject;
	struct error *error;
};

static struct error *prepare_or_copy(void *context, size_t index, UNUSED size_t thread)
{
	struct early_copy *copy = context;

	if (!index)
		return prepare(copy->inject);
	copy->error = copy_verbatim(copy->inject);
	return NULL;
}

/* The stages' passes nearly always find that the records can stay as they are. */
static struct error *prepare_while_copying(struct inject *inject)
{
	struct early_copy copy = { inject };

	TRY(begin(inject));

	struct error *error =
		parallel_for(2, inject->session->options.jobs, prepare_or_copy, &copy);

	if (error || is_verbatim(inject))
		return error_first(error, copy.error);
	error_destroy(copy.error);
	return writer_discard_records(inject->writer);
}

struct error *inject_run(struct inject *inject)
{
	/* A file's header tells of everything in the pipe. */
	if (!writer_is_pipe(inject->writer))
		TRY(recording_make_seekable(inject->session->recording));
	TRY(take_definitions(inject));
	if (may_copy_meanwhile(inject)) {
		TRY(prepare_while_copying(inject));
	} else {
		TRY(prepare(inject));
		warn_of_losses(inject);
		TRY(begin(inject));
		if (is_verbatim(inject))
			TRY(copy_verbatim(inject));
	}

	struct error *error = is_verbatim(inject) ? NULL : copy_records(inject);

	if (error && error->code != ERROR_CORRUPT)
		return error;
	return error_first(finish(inject), error);
}
