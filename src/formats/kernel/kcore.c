#include "formats/kernel/kcore.h"

#include "base/file.h"
#include "formats/elf/elf_layout.h"

static struct error *not_a_core(const struct kcore *kcore)
{
	return error_create(ERROR_CORRUPT, "%s is not an ELF core file", kcore->path);
}

static struct error *read_segment(struct kcore *kcore, const struct elf_layout *layout, u64 index)
{
	u8 entry[sizeof(Elf64_Phdr)];
	size_t got;

	TRY(file_read_at(kcore->fd, kcore->path, layout->segments + index * layout->segment_size,
			 entry, sizeof(entry), &got));

	struct cursor cursor = cursor_over((struct bytes){ entry, got }, layout->swap);
	struct elf_segment segment = elf_layout_segment(layout, &cursor);
	u64 size = MIN(segment.file_size, UINT64_MAX - segment.address);

	if (cursor.failed)
		return not_a_core(kcore);
	if (segment.type == PT_LOAD && size)
		TRY_ALLOC(
			vector_push(&kcore->segments, (struct kcore_segment){ segment.address, size,
									      segment.offset }));
	return NULL;
}

static struct error *read_headers(struct kcore *kcore)
{
	u8 header[sizeof(Elf64_Ehdr)];
	struct elf_layout layout = {};
	size_t got;

	TRY(file_read_at(kcore->fd, kcore->path, 0, header, sizeof(header), &got));

	struct error *error = elf_layout_read((struct bytes){ header, got }, &layout);
	bool is_core =
		!error && layout.type == ET_CORE && layout.segment_size >= sizeof(Elf32_Phdr);

	error_destroy(error);
	if (!is_core)
		return not_a_core(kcore);
	kcore->machine = layout.machine;
	kcore->is_64bit = layout.is_64bit;
	kcore->swap = layout.swap;
	for (u64 i = 0; i < layout.segment_count; i++)
		TRY(read_segment(kcore, &layout, i));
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
