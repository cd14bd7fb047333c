#include "cli/merging.h"

#include <strings.h>

#include "base/output_file.h"

static struct error *set_weight(void *by_samples, const char *weight)
{
	*(bool *)by_samples = strcmp(weight, "samples") == 0;
	if (*(bool *)by_samples || strcmp(weight, "period") == 0)
		return NULL;
	return error_create(ERROR_USAGE, "expected period or samples, not '%s'", weight);
}

const struct cli_option merging_options[] = {
	OPTION_STRING('e', "event", struct merging, event, "NAME",
		      "the event to show: by default the first"),
	OPTION_CUSTOM(0, "weight", struct merging, by_samples, "period|samples",
		      "what a stack counts for: by default its period, as in report", set_weight),
	OPTION_STRING(0, "title", struct merging, title, "TEXT",
		      "the heading: by default the input's name"),
	OPTION_UNSIGNED(0, "max-stack", struct merging, max_stack, "N",
			"keep only the N innermost frames"),
	OPTION_ALL_INPUT_GROUPS(struct merging, input),
	{},
};

struct error *merging_add_path(void *target, const char *path)
{
	struct merging *merging = target;

	TRY_ALLOC(vector_push(&merging->paths, path));
	return NULL;
}

bool merging_output_is(const struct merging *merging, const char *extension)
{
	const char *own = strrchr(merging->output, '.');

	return own && strcasecmp(own, extension) == 0;
}

/* The first damage is the command's failure, once the output is written. */
static void keep_damage(struct cli *cli, struct merging *merging, struct error *error)
{
	if (error && merging->damage)
		log_warning(&cli->log, "%s", error->message);
	merging->damage = error_first(merging->damage, error);
}

static struct error *add_recording(struct cli *cli, struct merging *merging, const char *path,
				   const struct profile_options *options)
{
	struct input input = merging->input;
	CLEANUP(input_close) struct session *session = NULL;
	CLEANUP(profile_deinit) struct profile profile = {};

	input.path = path;

	struct error *error = input_open(cli, &input, &session);

	/* One host's empty file must not cost the profile of all the others. */
	if (error && error->code == ERROR_CORRUPT && merging->paths.count > 1 &&
	    !merging->drawing.differential) {
		keep_damage(cli, merging, error);
		return output_file_spare_input(merging->output, input.path);
	}
	TRY(error);
	TRY(output_file_spare_input(merging->output, input.path));
	if (merging->inspect)
		TRY(recording_make_seekable(session->recording));
	error = profile_collect(session, options, &profile);

	/* Nothing can be compared with a recording that is all damage. */
	if (error && (error->code != ERROR_CORRUPT ||
		      (merging->drawing.differential && !profile.stacks.count)))
		return error;
	if (!error && !profile.stacks.count && !input_is_filtered_away(session))
		log_warning(&cli->log, "%s has no samples", session->recording->path);
	keep_damage(cli, merging, error);
	merging->drawing.jobs = session->options.jobs;
	input_summarize(session);
	if (merging->inspect)
		TRY(merging->inspect(merging, session, &profile));
	return profile_merge(&merging->merger, &profile, session->options.jobs);
}

static struct error *choose_title(struct cli *cli, const struct merging *merging,
				  const char **title)
{
	CLEANUP(buffer_deinit) struct buffer text = {};

	if (merging->title) {
		buffer_printable(&text, merging->title);
	} else {
		vector_for_each(input, &merging->merger.profile.inputs) {
			if (text.size)
				buffer_string(&text, merging->drawing.differential ? " → " : ", ");
			buffer_string(&text, base_name(input->path));
		}
	}
	TRY(buffer_check(&text));
	TRY_ALLOC(*title = arena_copy(&cli->arena, text.data, text.size));
	return NULL;
}

struct error *merging_collect(struct cli *cli, struct merging *merging,
			      struct profile_options options)
{
	struct drawing *drawing = &merging->drawing;

	options.call_chains = true;
	options.max_frames = merging->max_stack;
	if (!merging->paths.count)
		TRY(merging_add_path(merging, NULL));
	vector_for_each(path, &merging->paths)
		TRY(add_recording(cli, merging, *path, &options));
	if (merging->damage && !merging->merger.profile.stacks.count)
		return TAKE(merging->damage);

	drawing->profile = &merging->merger.profile;
	drawing->weight = merging->by_samples ? PROFILE_SAMPLES : PROFILE_PERIOD;
	TRY(profile_find_event(drawing->profile, merging->event, &drawing->event));
	return choose_title(cli, merging, &drawing->title);
}

void merging_note_event(struct cli *cli, const struct merging *merging, const char *doing)
{
	const struct profile *profile = &merging->merger.profile;

	if (!merging->event && profile->events.count > 1)
		log_note(&cli->log, "%s %s, %s of %zu events; --event chooses another", doing,
			 profile->events.items[merging->drawing.event].name,
			 merging->drawing.event ? "one" : "the first", profile->events.count);
}

struct error *merging_write(struct merging *merging, drawing_writer *writer)
{
	CLEANUP(output_file_deinit) struct output_file file = {};

	TRY(output_file_open(&file, merging->output, CLI_OUTPUT_MODE));

	struct output_stream stream = { .fd = file.fd, .path = file.path };
	struct error *error = writer(&merging->drawing, &stream);

	TRY(error_first(error, output_stream_finish(&stream)));
	TRY(output_file_commit(&file));
	return TAKE(merging->damage);
}

void merging_deinit(struct merging *merging)
{
	vector_deinit(&merging->paths);
	profile_merger_deinit(&merging->merger);
	error_destroy(merging->damage);
}
