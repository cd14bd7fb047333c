#include "tools/archive/archive.h"

#include <glob.h>
#include <sys/utsname.h>
#include <time.h>

#include "base/file.h"
#include "base/output_file.h"
#include "base/shell.h"
#include "base/text.h"
#include "cli/input.h"
#include "cli/unused.h"

#define ARCHIVE_ENDING ".tar.bz2"
#define EXCLUSION_LIST_LIMIT (64 * MIB)
#define DATE_SIZE 32

struct archive_options {
	struct input input;
	const char *output, *excluded;
	bool all, unpack;
};

static const struct cli_option archive_options[] = {
	OPTION_FLAG(0, "all", struct archive_options, all, "include the recording"),
	OPTION_FLAG(0, "unpack", struct archive_options, unpack,
		    "unpack an archive into the cache, and its recording here"),
	OPTION_STRING('o', "output", struct archive_options, output, "FILE",
		      "the archive; .gz, .xz, .zst or .tar chooses its compression"),
	OPTION_STRING(0, "exclude-buildids", struct archive_options, excluded, "FILE",
		      "leave out the IDs that begin its lines"),
	OPTION_FLAG('f', "force", struct archive_options, input.session.recording.force,
		    "read another user's recording; overwrite one when unpacking"),
	OPTION_GROUP(struct archive_options, input, input_options),
	OPTION_GROUP(struct archive_options, input, input_symbol_options),
	{},
};

static struct error *find_only_archive(struct cli *cli, const char **path)
{
	CLEANUP(globfree) glob_t found = {};

	glob("perf*" ARCHIVE_ENDING, 0, NULL, &found);
	if (found.gl_pathc != 1)
		return error_create(ERROR_USAGE,
				    "%zu files here match perf*" ARCHIVE_ENDING
				    "; name the archive",
				    (size_t)found.gl_pathc);
	TRY_ALLOC(*path = arena_string(&cli->arena, found.gl_pathv[0]));
	return NULL;
}

static struct error *unpack(struct cli *cli, struct input *input)
{
	struct unpack_options options = { .log = &cli->log,
					  .overwrite = input->session.recording.force };

	if (!input->path)
		TRY(find_only_archive(cli, &input->path));
	TRY(input_complete(cli, input));
	TRY(input_need_cache(input, &options.root));
	return archive_unpack(input->path, &options);
}

static void exclude_id(struct collection *collection, const struct build_id *excluded)
{
	size_t kept = 0;

	vector_for_each(id, &collection->ids) {
		if (!build_id_matches(id, excluded))
			collection->ids.items[kept++] = *id;
	}
	collection->ids.count = kept;
}

/* The list may be the output of `buildid-list`, where some lines have only a name. */
static void exclude_ids(struct collection *collection, struct bytes list)
{
	struct build_id id;
	struct text line;

	for (struct text rest = text_from_file(list); text_next_line(&rest, &line, NULL);) {
		struct text word = text_word(&line);

		if (build_id_parse(word.at, text_length(word), &id))
			exclude_id(collection, &id);
	}
}

/* Never inside a recording that is a directory, as "DIR/" or "." would have it. */
static const char *output_beside(struct cli *cli, const char *input)
{
	size_t length = strlen(input);

	while (length > 1 && input[length - 1] == '/')
		length--;

	const char *path = arena_copy(&cli->arena, input, length);

	if (!path)
		return NULL;

	AUTO_FREE char *real = ends_with(path, ".") ? realpath(path, NULL) : NULL;

	return arena_format(&cli->arena, "%s" ARCHIVE_ENDING, real ?: path);
}

static const char *default_output(struct cli *cli, const struct archive_options *options)
{
	const char *input =
		strcmp(options->input.path, "-") == 0 ? "perf.data" : options->input.path;
	struct utsname host = {};
	char date[DATE_SIZE];
	time_t now = time(NULL);
	struct tm local;

	if (!options->all)
		return output_beside(cli, input);
	uname(&host);
	strftime(date, sizeof(date), "%Y%m%d-%H%M%S", localtime_r(&now, &local));
	return arena_format(&cli->arena, BUNDLE_PREFIX "-%s-%s" ARCHIVE_ENDING, host.nodename,
			    date);
}

static struct error *write_archive(struct cli *cli, const struct archive_options *options,
				   const struct collection *collection,
				   const struct recording *recording)
{
	CLEANUP(buffer_deinit) struct buffer word = {};
	const char *name = base_name(options->output);

	if (!collection->ids.count && !options->all)
		return error_create(ERROR_NOT_FOUND, "%s: no files to archive", recording->path);
	TRY(archive_pack(options->output, collection, options->all ? recording : NULL, &cli->log));
	if (name[0] == '-' && name[1])
		buffer_string(&word, "./");
	buffer_shell_word(&word, name);
	log_note(&cli->log, "wrote %s; on the other machine, run `perfsym archive --unpack %s`",
		 options->output, buffer_terminate(&word));
	return buffer_check(&word);
}

static struct error *pack(struct cli *cli, struct archive_options *options)
{
	CLEANUP(input_close) struct session *session = NULL;
	CLEANUP(collection_deinit) struct collection collection = {};
	CLEANUP(buffer_deinit) struct buffer excluded = {};

	if (options->excluded)
		TRY(file_read(options->excluded, EXCLUSION_LIST_LIMIT, &excluded));
	options->input.session.itrace.disabled = true;
	TRY(input_open(cli, &options->input, &session));
	TRY(input_need_cache(&options->input, &collection.root));
	if (!options->output)
		TRY_ALLOC(options->output = default_output(cli, options));
	TRY(output_file_spare_input(options->output, options->input.path));

	struct error *error = collect_recording(&collection, session);

	if (error && error->code != ERROR_CORRUPT)
		return error;
	collection_warn_of_lacking(&collection, &cli->log);
	exclude_ids(&collection, buffer_bytes(&excluded));
	return error_first(write_archive(cli, options, &collection, session->recording), error);
}

static struct error *run(struct cli *cli, int argc, char **argv)
{
	struct archive_options options = {};

	TRY(options_parse(&archive_command, &options, &argc, &argv));
	if (argc > !options.input.path)
		return error_create(ERROR_USAGE, "archive takes one file");
	if (options.unpack && (options.all || options.output || options.excluded))
		return error_create(ERROR_USAGE,
				    "--unpack does not go with --all, -o or --exclude-buildids");
	if (argc)
		options.input.path = argv[0];
	cli->quiet = options.input.quiet;
	unused_options_warn(cli, INPUT_NAMING_NAMES, "here, as an archive holds whole files");
	if (options.unpack)
		unused_options_warn(cli, INPUT_SYMBOL_FILE_NAMES, "with --unpack");
	return options.unpack ? unpack(cli, &options.input) : pack(cli, &options);
}

const struct command archive_command = {
	.name = "archive",
	.summary = "Pack all that a recording needs to be read elsewhere",
	.usage = "[OPTION...] [FILE]",
	.options = archive_options,
	.takes_operands = true,
	.run = run,
};
