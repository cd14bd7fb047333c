#include "store/zip_member.h"

#include "formats/zip/zip.h"

bool is_zip_name(const char *path)
{
	static const char *const extensions[] = { ".apk", ".zip", ".jar", ".aar", ".hap", ".par" };
	const char *extension = strrchr(base_name(path), '.');

	/* A deleted file has more after it. */
	for (size_t i = 0; extension && i < ARRAY_SIZE(extensions); i++) {
		if (starts_with(extension, extensions[i]))
			return true;
	}
	return false;
}

static bool is_wanted(const struct zip_member *member, const char *name, u64 offset)
{
	if (!name)
		return offset - member->offset < member->size;
	return member->name.size == strlen(name) && !memcmp(member->name.data, name, strlen(name));
}

static struct error *find_member(struct candidate *candidate, struct bytes zip, const char *name,
				 u64 *offset)
{
	struct zip_member member;
	struct zip_walk walk;

	if (!zip_begin(zip, &walk))
		return NULL;
	while (zip_next_stored(&walk, &member)) {
		if (!is_wanted(&member, name, *offset))
			continue;
		*offset = member.offset;
		return elf_file_open_memory((struct bytes){ zip.data + member.offset, member.size },
					    candidate->path, &candidate->elf);
	}
	return error_create(ERROR_NOT_FOUND, "it is a zip without the mapped member");
}

static struct error *open_member(struct candidate *candidate, const char *name, u64 *offset)
{
	CLEANUP(file_image_close) struct file_image zip = {};

	TRY(file_image_open(&zip, candidate->fd, candidate->status.st_size, candidate->path));
	return find_member(candidate, file_image_whole(&zip), name, offset);
}

struct error *zip_open_at(struct candidate *candidate, u64 offset, u64 *member_offset)
{
	TRY(open_member(candidate, NULL, &offset));
	if (candidate->elf) {
		/* The mapping's offsets are the zip's, so that is the file to keep. */
		candidate->elf->status = candidate->status;
		*member_offset = offset;
	}
	return NULL;
}

struct error *zip_open_named(struct candidate *candidate, const char *name)
{
	return open_member(candidate, name, &(u64){ 0 });
}
