#include "tools/record/files.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "formats/kernel/kcore.h"
#include "tools/record/set_aside.h"

#define DIRECTORY_MODE 0700
#define DIRECTORY_VERSION 1
#define STAMPS_PER_SECOND 100

/* Gives the path of the main file in it. */
static struct error *make_directory(struct record_files *files, const char **path)
{
	const char *copies = arena_format(&files->arena, "%s/" KCORE_DIRECTORY, *path);
	bool kcore = files->options->kcore;

	TRY_ALLOC(copies);
	TRY(file_make_directories(kcore ? copies : *path, DIRECTORY_MODE));
	TRY_ALLOC(*path = arena_format(&files->arena, "%s/data", *path));
	return kcore ? kcore_copy_directory("/proc", copies) : NULL;
}

/* It tells perf to look for the files of the lanes. */
static struct error *describe_directory(struct writer *writer)
{
	CLEANUP(composer_deinit) struct composer out = {};

	compose_u64(&out, DIRECTORY_VERSION);
	return writer_take_feature(writer, FEATURE_DIR_FORMAT, &out);
}

struct error *record_files_begin(struct record_files *files, const struct preamble *preamble)
{
	struct output_options options = files->options->output;
	struct writer *writer;

	TRY(recording_set_aside(options.path));
	if (files->options->kcore || files->options->threads)
		TRY(make_directory(files, &options.path));
	TRY(output_open(&files->output, &options));
	TRY(output_writer(&files->output, &writer));
	if (files->options->threads)
		TRY(describe_directory(writer));
	TRY(preamble_write(preamble, writer));
	files->is_open = true;
	files->path = files->options->output.path;
	return destination_commit(&files->output.destination, COMMIT_FLUSH);
}

static struct error *describe_contents(struct output *output, struct composer *build_ids,
				       const struct sampler_totals *samples)
{
	CLEANUP(composer_deinit) struct composer out = {};
	struct writer *writer;

	/* A failure to write is kept by the output, and the features must be set all the same. */
	error_destroy(output_writer(output, &writer));
	if (build_ids->out.size)
		TRY(writer_take_feature(writer, FEATURE_BUILD_ID, build_ids));
	if (writer_is_pipe(writer))
		return NULL;
	compose_u64(&out, samples->first_time);
	compose_u64(&out, samples->last_time);
	return writer_take_feature(writer, FEATURE_SAMPLE_TIME, &out);
}

/* As perf names them: PATH.2024123123595999, to the hundredth of a second. */
static const char *stamped_path(struct record_files *files)
{
	u64 now = host_clock(CLOCK_REALTIME) / (NSEC_PER_SEC / STAMPS_PER_SECOND);
	char text[sizeof("20241231235959")] = "";
	struct tm fields;

	files->last_stamp = MAX(now, files->last_stamp + 1);

	time_t seconds = files->last_stamp / STAMPS_PER_SECOND;

	if (localtime_r(&seconds, &fields))
		strftime(text, sizeof(text), "%Y%m%d%H%M%S", &fields);
	return arena_format(&files->arena, "%s.%s%02" PRIu64, files->options->output.path, text,
			    files->last_stamp % STAMPS_PER_SECOND);
}

static struct error *stamp_file(struct record_files *files)
{
	const struct record_options *options = files->options;
	typeof(files->kept) *kept = &files->kept;
	const char *path = stamped_path(files);

	TRY_ALLOC(path);
	/* First, so that whoever waits for the new file never finds an old one. */
	if (options->switching.max_files && kept->count == options->switching.max_files) {
		unlink(kept->items[0]);
		memmove(kept->items, kept->items + 1, --kept->count * sizeof(path));
	}
	if (rename(options->output.path, path) < 0)
		return error_os(errno, "cannot rename %s to %s", options->output.path, path);
	files->path = path;
	log_note(options->log, "wrote %s", path);
	TRY_ALLOC(vector_push(kept, path));
	return NULL;
}

struct error *record_files_finish(struct record_files *files, struct composer *build_ids,
				  const struct sampler_totals *samples)
{
	const struct record_options *options = files->options;
	struct error *error = describe_contents(&files->output, build_ids, samples);

	error = error_first(output_finish(&files->output), error);
	files->totals = writer_totals(files->output.writer);
	files->finished_size += files->totals.written;
	files->is_open = false;
	output_close(&files->output);
	if (options->timestamp_filename || switches_output(&options->switching))
		error = error_first(error, stamp_file(files));
	return error;
}

void record_files_deinit(struct record_files *files)
{
	output_close(&files->output);
	vector_deinit(&files->kept);
	arena_deinit(&files->arena);
}
