#include "formats/kernel/kcore.h"

#include <elf.h>

#include "base/cursor.h"
#include "base/file.h"

static u64 read_word(const struct kcore *kcore, struct cursor *cursor)
{
	return kcore->is_64bit ? cursor_u64(cursor) : cursor_u32(cursor);
}

static struct error *not_a_core(const struct kcore *kcore)
{
	return error_create(ERROR_CORRUPT, "%s is not an ELF core file", kcore->path);
}

static struct error *read_segment(struct kcore *kcore, u64 position)
{
	u8 entry[sizeof(Elf64_Phdr)];
	struct kcore_segment segment;
	size_t got;

	TRY(file_read_at(kcore->fd, kcore->path, position, entry, sizeof(entry), &got));

	struct cursor cursor = cursor_over((struct bytes){ entry, got }, kcore->swap);
	u32 type = cursor_u32(&cursor);

	if (kcore->is_64bit)
		cursor_u32(&cursor); /* flags */
	segment.offset = read_word(kcore, &cursor);
	segment.address = read_word(kcore, &cursor);
	read_word(kcore, &cursor); /* physical address */
	segment.size = read_word(kcore, &cursor);
	if (cursor.failed)
		return not_a_core(kcore);
	segment.size = MIN(segment.size, UINT64_MAX - segment.address);
	if (type == PT_LOAD && segment.size)
		TRY_ALLOC(vector_push(&kcore->segments, segment));
	return NULL;
}

static struct error *read_headers(struct kcore *kcore)
{
	u8 header[sizeof(Elf64_Ehdr)];
	size_t got;

	TRY(file_read_at(kcore->fd, kcore->path, 0, header, sizeof(header), &got));
	if (got < EI_NIDENT || memcmp(header, ELFMAG, SELFMAG) != 0)
		return not_a_core(kcore);
	kcore->is_64bit = header[EI_CLASS] == ELFCLASS64;
	kcore->swap = (header[EI_DATA] == ELFDATA2MSB) != HOST_BIG_ENDIAN;

	struct cursor cursor = cursor_from((struct bytes){ header, got }, EI_NIDENT, kcore->swap);
	u16 type = cursor_u16(&cursor);

	kcore->machine = cursor_u16(&cursor);
	cursor_u32(&cursor);	   /* version */
	read_word(kcore, &cursor); /* entry point */

	u64 table = read_word(kcore, &cursor);

	read_word(kcore, &cursor);			 /* section table */
	cursor_skip(&cursor, sizeof(u32) + sizeof(u16)); /* flags, header size */

	u16 entry_size = cursor_u16(&cursor), count = cursor_u16(&cursor);

	if (cursor.failed || type != ET_CORE || entry_size < sizeof(Elf32_Phdr))
		return not_a_core(kcore);
	for (u64 i = 0; i < count; i++)
		TRY(read_segment(kcore, table + i * entry_size));
	return NULL;
}

struct error *kcore_open(const char *path, struct kcore **kcore)
{
	struct kcore *opened = calloc(1, sizeof(*opened));

	TRY_ALLOC(opened);
	opened->fd = -1;
	opened->path = strdup(path);

	struct error *error =
		opened->path ? file_open_regular(path, &opened->fd, NULL) : error_no_memory();

	if (!error)
		error = read_headers(opened);
	if (error)
		kcore_close(opened);
	else
		*kcore = opened;
	return error;
}

void kcore_close(struct kcore *kcore)
{
	if (!kcore)
		return;
	file_close(&kcore->fd);
	vector_deinit(&kcore->segments);
	free(kcore->path);
	free(kcore);
}

const struct kcore_segment *kcore_segment_at(const struct kcore *kcore, u64 address)
{
	const struct kcore_segment *best = NULL;

	vector_for_each(segment, &kcore->segments) {
		if (address - segment->address < segment->size &&
		    (!best || segment->size < best->size))
			best = segment;
	}
	return best;
}

size_t kcore_read(const struct kcore *kcore, u64 address, void *data, size_t size)
{
	const struct kcore_segment *segment = kcore_segment_at(kcore, address);
	size_t got;

	if (!segment)
		return 0;

	u64 within = address - segment->address;
	struct error *error = file_read_at(kcore->fd, kcore->path, segment->offset + within, data,
					   MIN(size, segment->size - within), &got);

	if (!error)
		return got;
	error_destroy(error);
	return 0;
}
