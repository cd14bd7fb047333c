#include "store/cache/copy.h"

#include <errno.h>
#include <unistd.h>

#include "base/file.h"
#include "base/local_id.h"
#include "store/cache/kernel_cache.h"
#include "store/damage.h"

/* Smaller sections are not worth a copy that differs from its original. */
#define SMALLEST_OMITTED (4 * MIB)

static unsigned int fullness_of(const struct elf_file *file)
{
	/* A dwz file has nothing to load at all, and so nothing that could have been stripped. */
	bool has_code = file->has_code && (file->segment_count || elf_file_section(file, ".text"));

	return HAS_ID | (has_code ? HAS_CODE : 0) |
	       (elf_file_has_section(file, ".debug_info") ? HAS_DWARF : 0) |
	       (elf_file_section_of_type(file, SHT_SYMTAB) ? HAS_SYMBOLS : 0) |
	       (elf_file_has_section(file, ".gnu_debugdata") ? HAS_MINI_DEBUG_INFO : 0);
}

static struct error *lacks_id(const struct build_id *id, const char *path)
{
	char text[BUILD_ID_TEXT_SIZE];

	return error_create(ERROR_NOT_FOUND, "%s does not have the build ID %s", path,
			    build_id_format(id, text));
}

struct error *copy_examine(const struct build_id *id, int fd, const char *path, struct copy *copy)
{
	if (fstat(fd, &copy->status))
		return error_os(errno, "%s", path);
	if (local_id_kind(id) != LOCAL_ID_NONE) {
		copy->fullness = HAS_ID | HAS_CODE;
		return NULL;
	}
	TRY(elf_file_open_fd(fd, path, &copy->elf));
	if (!build_id_matches(id, &copy->elf->build_id))
		return lacks_id(id, path);
	copy->fullness = fullness_of(copy->elf);
	copy->print = fingerprint_of(copy->elf);
	return NULL;
}

void copy_deinit(struct copy *copy)
{
	elf_file_close(copy->elf);
}

struct error *copy_check_hash(const struct build_id *id, int fd, const char *path)
{
	struct build_id found = *id;

	if (local_id_kind(id) == LOCAL_ID_CONTENTS)
		TRY(local_id_of_file(fd, path, &found));
	return build_id_matches(id, &found) ? NULL : lacks_id(id, path);
}

static bool is_omitted(const struct elf_section *section)
{
	static const char *const needed[] = { "debug", "eh_frame", ".ARM.", ".sframe",
					      ".got",  ".opd",	   ".gnu",  ".BTF" };

	for (size_t i = 0; i < ARRAY_SIZE(needed); i++) {
		if (strstr(section->name, needed[i]))
			return false;
	}
	return section->type == SHT_PROGBITS && !(section->flags & SHF_EXECINSTR) &&
	       section->size >= SMALLEST_OMITTED;
}

/* Go keeps its tables of names among its data. */
static bool may_omit_data(const struct copy *copy)
{
	const struct elf_file *file = copy->elf;

	return file->image.size == (u64)copy->status.st_size && file->type != ET_REL &&
	       !file->is_go;
}

struct error *copy_without_data(const struct copy *copy, int fd, int to, const char *to_path,
				bool *has_holes)
{
	const char *path = copy->elf->path;
	size_t count = may_omit_data(copy) ? copy->elf->section_count : 0;
	u64 at = 0, size = copy->status.st_size;

	for (size_t i = 0; i < count; i++) {
		const struct elf_section *section = &copy->elf->sections[i];

		if (!is_omitted(section) || section->offset < at || section->offset >= size ||
		    section->size >= size - section->offset)
			continue;
		TRY(file_copy(fd, path, at, section->offset - at, to, to_path));
		at = section->offset + section->size;
		if (lseek(to, (off_t)at, SEEK_SET) < 0)
			return error_os(errno, "cannot write %s", to_path);
	}
	*has_holes = at;
	return file_copy(fd, path, at, size - at, to, to_path);
}

const char *cache_member_damage(const struct build_id *id, const char *member, const char *path)
{
	CLEANUP(elf_file_cleanup) struct elf_file *file = NULL;
	bool is_binary = starts_with(member, CACHE_ELF) || !strcmp(member, CACHE_VDSO);
	AUTO_CLOSE int fd = -1;

	if (starts_with(member, CACHE_KALLSYMS))
		return cache_kallsyms_damage(path, false);
	if (local_id_kind(id) == LOCAL_ID_LABEL ||
	    (!is_binary && !starts_with(member, CACHE_DEBUG)))
		return NULL;

	bool is_hashed = is_binary && local_id_kind(id) == LOCAL_ID_CONTENTS;
	struct error *error = file_open_regular(path, &fd, NULL) ?:
				      (is_hashed ? copy_check_hash(id, fd, path) :
						   elf_file_open_fd(fd, path, &file));
	bool is_wrong = error && error->code != ERROR_OS && error->code != ERROR_NO_MEMORY;

	error_destroy(error);
	if (is_wrong || (file && is_binary && !build_id_matches(id, &file->build_id)))
		return "it is not the file that its ID stands for";
	return file ? file_damage(file) : NULL;
}
