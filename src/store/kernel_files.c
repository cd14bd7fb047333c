#include "store/kernel_files.h"

#include <errno.h>

#include "store/cache/cache.h"
#include "store/download.h"
#include "store/origin.h"

const char *kernel_error_cause(const struct error *error, const char *path)
{
	const char *message = error->message;

	if (starts_with(message, path) && starts_with(message + strlen(path), ": "))
		return message + strlen(path) + strlen(": ");
	return message;
}

void kernel_note_error(struct object *object, const char *path, struct error *error)
{
	if (error->code == ERROR_NO_MEMORY)
		catalog_note_out_of_memory(object->catalog);
	object_note_attempt(object, path, "%s", kernel_error_cause(error, path));
	error_destroy(error);
}

struct verdict {
	enum unknown_reason reason;
	const char *why;
};

static struct verdict judge_without_id(const struct kernel_search *search, enum standing standing,
				       const struct elf_file *file)
{
	struct catalog *catalog = search->object->catalog;

	if (standing == STANDING_POINTED_AT ||
	    (standing == STANDING_LOCAL && catalog->options.trust_paths))
		return (struct verdict){};

	const struct origin *origin = origin_of(catalog);

	if (standing == STANDING_NONE || search->object->identity.guest)
		return (struct verdict){ UNKNOWN_OTHER_MACHINE, "no build ID was recorded" };
	if (origin->elsewhere)
		return (struct verdict){ UNKNOWN_OTHER_MACHINE, origin->difference };
	if (origin->ended.tv_sec && is_later(file->status.st_mtim, origin->ended))
		return (struct verdict){ UNKNOWN_FILE_CHANGED, "it is newer than the recording" };
	return (struct verdict){};
}

static struct verdict judge(const struct kernel_search *search, enum standing standing,
			    struct elf_file *file)
{
	const struct recording *recording = search->object->catalog->recording;
	enum arch arch = recording ? recording->environment.arch : ARCH_UNKNOWN;
	struct verdict verdict = {};

	if (arch && file->arch && arch_compat(arch) != arch_compat(file->arch))
		return (struct verdict){ UNKNOWN_BUILD_ID_MISMATCH,
					 "it is for another architecture" };
	if (!search->build_id.size)
		verdict = judge_without_id(search, standing, file);
	else if (!file->build_id.size && standing != STANDING_POINTED_AT)
		verdict = (struct verdict){ UNKNOWN_BUILD_ID_MISMATCH, "it has no build ID" };
	else if (file->build_id.size && !build_id_matches(&search->build_id, &file->build_id))
		verdict = (struct verdict){ UNKNOWN_BUILD_ID_MISMATCH,
					    "its build ID is not the recorded one" };
	if (!verdict.why)
		verdict = (struct verdict){ UNKNOWN_FILE_UNREADABLE,
					    search->objection(search->object, file) };
	return verdict;
}

static bool take(const struct kernel_search *search, struct elf_file *file)
{
	struct kernel_files *files = search->files;
	bool for_symbols = !files->symbols && elf_file_section_of_type(file, SHT_SYMTAB);
	bool for_code = !files->code && elf_file_has_section(file, ".text");

	if (for_symbols)
		files->symbols = file;
	if (for_code)
		files->code = file;
	return for_symbols || for_code;
}

static bool try_path(const struct kernel_search *search, enum standing standing, const char *path)
{
	struct elf_file *file;
	struct error *error = elf_file_open(path, &file);

	if (error) {
		if (error->errnum != ENOENT && error->errnum != ENOTDIR && !search->files->reason)
			search->files->reason = UNKNOWN_FILE_UNREADABLE;
		kernel_note_error(search->object, path, error);
		return false;
	}

	struct verdict verdict = judge(search, standing, file);

	if (!verdict.why && !take(search, file))
		verdict = (struct verdict){ UNKNOWN_STRIPPED, "it adds neither symbols nor code" };
	if (!verdict.why) {
		object_note_attempt(search->object, path, NULL);
		return true;
	}
	object_note_attempt(search->object, path, "%s", verdict.why);
	if (!search->files->reason)
		search->files->reason = verdict.reason;
	elf_file_close(file);
	return false;
}

bool kernel_search_try(const struct kernel_search *search, enum standing standing,
		       const char *format, ...)
{
	CLEANUP(buffer_deinit) struct buffer path = {};
	va_list arguments;

	if (search->files->symbols && search->files->code)
		return false;
	va_start(arguments, format);
	buffer_vprintf(&path, format, arguments);
	va_end(arguments);
	if (path.failed)
		catalog_note_out_of_memory(search->object->catalog);
	return try_path(search, standing, buffer_terminate(&path));
}

static void try_cache_member(const struct kernel_search *search, const char *member)
{
	CLEANUP(buffer_deinit) struct buffer path = {};

	if (search->build_id.size && cache_find(search->object->catalog->options.build_id_directory,
						&search->build_id, member, &path))
		kernel_search_try(search, STANDING_NONE, "%s", buffer_terminate(&path));
}

void kernel_search_debug_files(const struct kernel_search *search)
{
	const char *symfs = search->object->catalog->options.symfs;
	char id[BUILD_ID_TEXT_SIZE];

	if (!search->build_id.size)
		return;
	build_id_format(&search->build_id, id);
	try_cache_member(search, CACHE_DEBUG);
	if (symfs)
		kernel_search_try(search, STANDING_NONE, "%s/usr/lib/debug/.build-id/%.2s/%s.debug",
				  symfs, id, id + 2);
	kernel_search_try(search, STANDING_NONE, "/usr/lib/debug/.build-id/%.2s/%s.debug", id,
			  id + 2);
}

void kernel_search_cached_file(const struct kernel_search *search)
{
	try_cache_member(search, CACHE_ELF);
}

void kernel_search_download(const struct kernel_search *search)
{
	if (!search->build_id.size)
		return;

	const char *path =
		download_file(search->object->catalog, &search->build_id, DOWNLOAD_DEBUGINFO);

	if (path)
		kernel_search_try(search, STANDING_NONE, "%s", path);
}

void kernel_files_deinit(struct kernel_files *files)
{
	if (files->code != files->symbols)
		elf_file_close(files->code);
	elf_file_close(files->symbols);
	files->symbols = files->code = NULL;
}
