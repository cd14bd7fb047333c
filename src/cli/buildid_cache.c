#include <errno.h>
#include <stdio.h>
#include <time.h>

#include "base/file.h"
#include "base/local_id.h"
#include "base/text.h"
#include "cli/config.h"
#include "cli/input.h"
#include "cli/quantity.h"
#include "cli/unused.h"
#include "formats/perfdata/file_header.h"
#include "store/cache/kernel_cache.h"
#include "store/cache/prune.h"
#include "symbols/file_object.h"
#include "tools/build_ids/collect.h"
#include "tools/build_ids/listing.h"

/* One for each time that the option was given. */
typedef VECTOR(const char *) option_values;

struct cache_options {
	struct input input;
	option_values add, remove, purge, update; /* lists, with commas */
	option_values missing, kcore;
	const char *debuginfod;
	u64 oldest, largest; /* in nanoseconds and bytes; 0 for no limit */
	bool purge_all, list, size;
};

struct task {
	struct cli *cli;
	struct cache_options options;
	const char *root;
	struct buffer out;
};

static struct error *add_value(void *target, const char *value)
{
	TRY_ALLOC(vector_push((option_values *)target, value));
	return NULL;
}

static struct error *set_age(void *target, const char *text)
{
	if (!parse_quantity(text_from_string(text), &time_units, target))
		return error_create(ERROR_USAGE, "\"%s\" is not an age such as 12h or 30d", text);
	return NULL;
}

static const struct cli_option cache_options[] = {
	OPTION_CUSTOM('a', "add", struct cache_options, add, "FILE,...",
		      "add ELF files, or all that recordings need", add_value),
	OPTION_CUSTOM('r', "remove", struct cache_options, remove, "FILE,...",
		      "remove the entries of these builds", add_value),
	OPTION_CUSTOM('p', "purge", struct cache_options, purge, "FILE,...",
		      "remove every build that was added from these paths", add_value),
	OPTION_FLAG('P', "purge-all", struct cache_options, purge_all, "remove every entry"),
	OPTION_CUSTOM(0, "prune-older", struct cache_options, oldest, "AGE",
		      "remove the entries that were not used for that long, such as 30d", set_age),
	OPTION_CUSTOM(0, "prune-to", struct cache_options, largest, "SIZE",
		      "remove the longest unused entries until the rest fit, such as 2G",
		      quantity_set_size),
	OPTION_FLAG(0, "size", struct cache_options, size,
		    "print the cache's size; with -l, also each entry's and its last use"),
	OPTION_CUSTOM('u', "update", struct cache_options, update, "FILE,...",
		      "replace the cached copies, even fuller ones", add_value),
	OPTION_FLAG('l', "list", struct cache_options, list, "list the entries"),
	OPTION_CUSTOM('M', "missing", struct cache_options, missing, "FILE",
		      "list the build IDs of a recording that the cache lacks", add_value),
	OPTION_CUSTOM('k', "kcore", struct cache_options, kcore, "FILE",
		      "add the kernel's code from /proc/kcore, or from a copy of /proc", add_value),
	OPTION_CUSTOM(0, "debuginfod", struct cache_options, debuginfod, "URLS",
		      "download what is not local, by default from DEBUGINFOD_URLS",
		      config_set_debuginfod, .presence = CLI_OPTIONAL_ATTACHED),
	OPTION_FLAG('f', "force", struct cache_options, input.session.recording.force,
		    "read another user's recording; add a kcore that is there already"),
	OPTION_COUNT('v', "verbose", struct cache_options, input.verbosity, "say what is done"),
	OPTION_GROUP(struct cache_options, input, input_symbol_options),
	{},
};

/* An ELF file that the user named. Its entry goes by its real path. */
struct named_file {
	int fd;
	char *real_path;
	struct cache_key key;
};

static void named_file_close(struct named_file *file)
{
	file_close(&file->fd);
	free(file->real_path);
}

static struct error *named_file_open(const struct task *task, const char *path,
				     struct named_file *file)
{
	TRY(file_open_regular(path, &file->fd, NULL));
	file->real_path = realpath(path, NULL);
	if (!file->real_path)
		return error_os(errno, "%s", path);
	file->key = (struct cache_key){ .root = task->root, .name = file->real_path };
	TRY(elf_read_build_id(file->fd, path, &file->key.id));
	return file->key.id.size ? NULL : local_id_of_file(file->fd, path, &file->key.id);
}

static void tell_done(const struct task *task, const char *deed, const struct cache_key *key)
{
	char text[BUILD_ID_TEXT_SIZE];

	log_verbose(&task->cli->log, "%s %s %s", deed, build_id_format(&key->id, text), key->name);
}

static struct error *add_debug_files(const struct task *task, const struct cache_key *key)
{
	const struct object_identity identity = { OBJECT_FILE, .path = key->name,
						  .build_id = key->id };
	CLEANUP(collection_deinit) struct collection collection = { .root = task->root };
	struct catalog *catalog;
	struct object *object;

	TRY(catalog_create(&task->options.input.session.symbols, NULL, &catalog));

	struct error *error = file_object_get(catalog, &identity, &object);

	if (!error)
		error = collect_object(&collection, &(struct hit){ .object = object });
	catalog_destroy(catalog);
	return error;
}

static struct error *add_recording(struct task *task, const char *path)
{
	CLEANUP(input_close) struct session *session = NULL;
	CLEANUP(collection_deinit) struct collection collection = { .root = task->root };

	TRY(session_open(path, &task->options.input.session, &session));

	struct error *error = collect_recording(&collection, session);

	collection_warn_of_lacking(&collection, &task->cli->log);
	log_verbose(&task->cli->log, "%s: the cache holds %zu entries for it", path,
		    collection.ids.count);
	return error;
}

static bool is_recording(const char *path)
{
	AUTO_CLOSE int fd = -1;
	struct stat status;

	if (strcmp(path, "-") == 0 || (stat(path, &status) == 0 && S_ISDIR(status.st_mode)))
		return true;
	error_destroy(file_open_regular(path, &fd, NULL));
	return fd >= 0 && file_has_recording_magic(fd);
}

static struct error *add(struct task *task, const char *path)
{
	CLEANUP(named_file_close) struct named_file file = { .fd = -1 };

	if (is_recording(path))
		return add_recording(task, path);
	TRY(named_file_open(task, path, &file));
	TRY(cache_mend(&file.key, file.fd, path));
	tell_done(task, "added", &file.key);
	return add_debug_files(task, &file.key);
}

static struct error *update(struct task *task, const char *path)
{
	CLEANUP(named_file_close) struct named_file file = { .fd = -1 };

	TRY(named_file_open(task, path, &file));
	TRY(cache_update(&file.key, file.fd, path));
	tell_done(task, "updated", &file.key);
	return NULL;
}

/* What is not in the cache is as good as removed. */
static struct error *forgive_absence(const struct task *task, struct error *error)
{
	if (!error || error->code != ERROR_NOT_FOUND)
		return error;
	log_warning(&task->cli->log, "%s", error->message);
	error_destroy(error);
	return NULL;
}

static struct error *remove_build(struct task *task, const char *path)
{
	CLEANUP(named_file_close) struct named_file file = { .fd = -1 };

	TRY(named_file_open(task, path, &file));

	struct error *error = cache_remove(&file.key);

	if (!error)
		tell_done(task, "removed", &file.key);
	return forgive_absence(task, error);
}

/* The file itself may be long gone. */
static struct error *purge(struct task *task, const char *path)
{
	AUTO_FREE char *real_path = realpath(path, NULL);
	AUTO_FREE char *current = realpath(".", NULL);
	const char *name = real_path;

	if (!name && path[0] != '/' && path[0] != '[' && current)
		TRY_ALLOC(
			name = arena_format(&task->cli->arena, "%s/%s", current,
					    starts_with(path, "./") ? path + strlen("./") : path));
	return forgive_absence(task, cache_purge(task->root, name ? name : path));
}

typedef struct error *file_action(struct task *task, const char *path);

/* One file's failure does not keep the others from their turn. */
static struct error *for_each_in_list(struct task *task, const char *list, file_action *act)
{
	struct text field;

	for (struct text rest = text_from_string(list); text_next_field(&rest, ',', &field);) {
		const char *path = arena_copy(&task->cli->arena, field.at, text_length(field));

		TRY_ALLOC(path);

		struct error *error = *path ? act(task, path) : NULL;

		if (error) {
			log_note(&task->cli->log, "%s", error->message);
			task->cli->exit_status = EXIT_FAILURE;
		}
		error_destroy(error);
	}
	return NULL;
}

static struct error *for_each_file(struct task *task, const option_values *lists, file_action *act)
{
	vector_for_each(list, lists)
		TRY(for_each_in_list(task, *list, act));
	return NULL;
}

static struct error *remove_entry(const struct task *task, const struct cache_entry *entry)
{
	TRY(cache_remove_entry(task->root, entry));
	tell_done(task, "removed", &(struct cache_key){ task->root, entry->id, entry->name });
	return NULL;
}

static struct error *purge_all(struct task *task)
{
	CLEANUP(cache_entries_deinit) struct cache_entries entries = {};

	TRY(cache_list_all(task->root, &entries));
	vector_for_each(entry, &entries.list)
		TRY(remove_entry(task, entry));
	return NULL;
}

static struct error *list_entries(struct task *task)
{
	CLEANUP(cache_entries_deinit) struct cache_entries entries = {};
	char text[BUILD_ID_TEXT_SIZE];

	TRY(cache_list(task->root, &entries));
	vector_for_each(entry, &entries.list) {
		buffer_printf(&task->out, "%s ", build_id_format(&entry->id, text));
		buffer_printable(&task->out, entry->name);
		buffer_char(&task->out, '\n');
	}
	return NULL;
}

static struct error *prune(struct task *task)
{
	const struct cache_options *options = &task->options;
	CLEANUP(cache_entries_deinit) struct cache_entries entries = {};
	AUTO_FREE cache_usages usages = {};
	time_t earliest =
		options->oldest ? time(NULL) - (time_t)(options->oldest / NSEC_PER_SEC) : 0;
	u64 total = 0, freed = 0;
	size_t removed = 0;

	TRY(cache_list_all(task->root, &entries));
	TRY(cache_measure(task->root, &entries, &usages));
	vector_for_each(usage, &usages) {
		total += usage->size;
		if (usage->used >= earliest && (!options->largest || total <= options->largest))
			continue;
		TRY(remove_entry(task, usage->entry));
		removed++;
		freed += usage->size;
	}
	log_note(&task->cli->log, "removed %zu of %zu entries: %.1f of %.1f MiB", removed,
		 usages.count, (double)freed / MIB, (double)total / MIB);
	return NULL;
}

static void print_usage(const struct cache_usage *usage, struct buffer *out)
{
	char id[BUILD_ID_TEXT_SIZE], day[sizeof("-2147483648-12-31")] = "";
	struct tm local;

	if (localtime_r(&usage->used, &local))
		strftime(day, sizeof(day), "%F", &local);
	buffer_printf(out, "%10.1f MiB %s %s ", (double)usage->size / MIB, day,
		      build_id_format(&usage->entry->id, id));
	buffer_printable(out, usage->entry->name);
	buffer_char(out, '\n');
}

static struct error *print_size(struct task *task)
{
	CLEANUP(cache_entries_deinit) struct cache_entries entries = {};
	AUTO_FREE cache_usages usages = {};
	u64 total = 0;

	TRY(cache_list_all(task->root, &entries));
	TRY(cache_measure(task->root, &entries, &usages));
	vector_for_each(usage, &usages) {
		if (task->options.list)
			print_usage(usage, &task->out);
		total += usage->size;
	}
	buffer_printf(&task->out, "%10.1f MiB in %zu entries of ", (double)total / MIB,
		      usages.count);
	buffer_printable(&task->out, task->root);
	buffer_char(&task->out, '\n');
	return NULL;
}

static struct error *list_missing(struct task *task, const char *path)
{
	CLEANUP(input_close) struct session *session = NULL;
	AUTO_FREE listing objects = {};

	TRY(session_open(path, &task->options.input.session, &session));

	struct error *error = listing_take(session, false, &objects);

	vector_for_each(object, &objects) {
		if (object->id.size && !cache_holds(task->root, &object->id))
			listing_print_line(&object->id, object->name, &task->out);
	}
	return error;
}

static struct error *perform(struct task *task)
{
	const struct cache_options *options = &task->options;

	TRY(for_each_file(task, &options->add, add));
	TRY(for_each_file(task, &options->remove, remove_build));
	TRY(for_each_file(task, &options->purge, purge));
	if (options->purge_all)
		TRY(purge_all(task));
	vector_for_each(path, &options->missing)
		TRY(list_missing(task, *path));
	TRY(for_each_file(task, &options->update, update));
	vector_for_each(path, &options->kcore)
		TRY(cache_add_kcore(task->root, *path, options->input.session.recording.force));
	if (options->oldest || options->largest)
		TRY(prune(task));
	if (options->size)
		return print_size(task);
	return options->list ? list_entries(task) : NULL;
}

static void task_deinit(struct task *task)
{
	vector_deinit(&task->options.add);
	vector_deinit(&task->options.remove);
	vector_deinit(&task->options.purge);
	vector_deinit(&task->options.update);
	vector_deinit(&task->options.missing);
	vector_deinit(&task->options.kcore);
	buffer_deinit(&task->out);
}

static struct error *run(struct cli *cli, int argc, char **argv)
{
	CLEANUP(task_deinit) struct task task = { .cli = cli };
	struct cache_options *options = &task.options;

	options->debuginfod = config_get(cli->config, "buildid-cache.debuginfod");
	TRY(options_parse(&buildid_cache_command, options, &argc, &argv));
	if (!options->add.count && !options->remove.count && !options->purge.count &&
	    !options->purge_all && !options->missing.count && !options->update.count &&
	    !options->kcore.count && !options->list && !options->oldest && !options->largest &&
	    !options->size)
		return error_create(ERROR_USAGE,
				    "nothing to do; see `perfsym buildid-cache --help`");
	TRY(config_choose_debuginfod(options->debuginfod, &cli->debuginfod_urls));
	options->input.session.itrace.disabled = true;
	TRY(input_complete(cli, &options->input));
	TRY(input_need_cache(&options->input, &task.root));
	unused_options_warn(cli, INPUT_NAMING_NAMES, "here, as the cache holds whole files");

	struct error *error = perform(&task);

	return error_first(cli_flush(cli, &task.out), error);
}

const struct command buildid_cache_command = {
	.name = "buildid-cache",
	.summary = "Manage the cache of binaries and debug files",
	.usage = "[OPTION...]",
	.options = cache_options,
	.run = run,
};
