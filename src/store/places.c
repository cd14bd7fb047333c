#include "store/places.h"

#include <errno.h>

#include "base/file.h"
#include "base/local_id.h"
#include "store/cache/cache.h"

static void note_refusal(struct search *search, const char *path, enum unknown_reason reason,
			 const char *explanation)
{
	if (!search->refusal && reason != UNKNOWN_FILE_MISSING)
		search->refusal = reason;
	object_note_attempt(search->object, path, "%s", explanation);
}

static void note_error(struct search *search, const char *path, struct error *error)
{
	bool missing =
		error->code == ERROR_OS && (error->errnum == ENOENT || error->errnum == ENOTDIR);
	struct catalog *catalog = search->object->catalog;
	const char *cause = error->message;

	if (starts_with(cause, path) && starts_with(cause + strlen(path), ": "))
		cause += strlen(path) + strlen(": ");
	if (error->errnum == ENOMEM && !catalog->out_of_memory)
		log_warning(catalog->options.log,
			    "cannot map %s: see `ulimit -v` and vm.max_map_count", path);
	if (error->code == ERROR_NO_MEMORY || error->errnum == ENOMEM)
		catalog_note_out_of_memory(catalog);
	note_refusal(search, path, missing ? UNKNOWN_FILE_MISSING : UNKNOWN_FILE_UNREADABLE,
		     missing ? "not found" : cause);
	error_destroy(error);
}

void search_path(struct search *search, const char *path)
{
	CLEANUP(elf_file_cleanup) struct elf_file *file = NULL;
	AUTO_CLOSE int fd = -1;

	if (search->found || !path)
		return;

	struct error *error = file_open_regular(path, &fd, NULL);

	if (!error)
		error = elf_file_open_fd(fd, path, &file);
	if (error) {
		note_error(search, path, error);
		return;
	}

	struct verdict verdict = search->weigh(search, file, fd);

	if (verdict.standing == STANDING_REFUSED) {
		note_refusal(search, path, verdict.reason, verdict.explanation);
		return;
	}
	object_note_attempt(search->object, path, NULL);
	search->found = TAKE(file);
	search->standing = verdict.standing;
}

void search_built_path(struct search *search, struct buffer *path)
{
	buffer_terminate(path);
	if (path->failed)
		catalog_note_out_of_memory(search->object->catalog);
	else
		search_path(search, path->data);
}

void search_recorded_path(struct search *search, const char *format, ...)
{
	const struct symbol_options *options = &search->object->catalog->options;
	CLEANUP(buffer_deinit) struct buffer recorded = {}, moved = {};
	va_list arguments;

	if (search->found)
		return;
	va_start(arguments, format);
	buffer_vprintf(&recorded, format, arguments);
	va_end(arguments);
	if (!options->symfs) {
		search_built_path(search, &recorded);
		return;
	}

	const char *path = buffer_terminate(&recorded);

	buffer_printf(&moved, "%s%s%s", options->symfs, ends_with(options->symfs, "/") ? "" : "/",
		      options->symfs_flat ? base_name(path) : path + strspn(path, "/"));
	moved.failed |= recorded.failed;
	search_built_path(search, &moved);
}

static void search_one_cache(struct search *search, const char *root, const struct build_id *id,
			     const char *member)
{
	CLEANUP(buffer_deinit) struct buffer path = {};
	char text[BUILD_ID_TEXT_SIZE];

	if (search->found || !root)
		return;
	if (cache_find(root, id, member, &path)) {
		search_built_path(search, &path);
		return;
	}
	build_id_format(id, text);
	path.size = 0;
	buffer_printf(&path, "%s/.build-id/%.2s/%s/%s", root, text, text + 2, member);
	note_refusal(search, buffer_terminate(&path), UNKNOWN_FILE_MISSING, "not found");
	if (path.failed)
		catalog_note_out_of_memory(search->object->catalog);
}

void search_cache(struct search *search, const struct build_id *id, const char *member)
{
	const struct symbol_options *options = &search->object->catalog->options;
	CLEANUP(buffer_deinit) struct buffer root = {};

	if (!id->size)
		return;
	if (options->symfs) {
		buffer_printf(&root, "%s/.debug", options->symfs);
		search_one_cache(search, buffer_terminate(&root), id, member);
		if (root.failed)
			catalog_note_out_of_memory(search->object->catalog);
	}
	search_one_cache(search, options->build_id_directory, id, member);
}

void search_debug_directory(struct search *search, const struct build_id *id)
{
	char text[BUILD_ID_TEXT_SIZE];

	if (!id->size || local_id_kind(id) != LOCAL_ID_NONE)
		return;
	build_id_format(id, text);
	search_recorded_path(search, DEBUG_DIRECTORY "/.build-id/%.2s/%s.debug", text, text + 2);
}
