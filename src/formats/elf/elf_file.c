/* Opening an ELF file: its header, segments, sections and build ID. */
#include "formats/elf/elf_file.h"

#include <errno.h>

#include "base/decompress.h"
#include "base/file.h"
#include "formats/elf/elf_layout.h"
#include "formats/pe/pe_file.h"

static struct elf_section read_section(const struct elf_file *file, struct cursor cursor,
				       struct bytes names)
{
	struct elf_section section = { .name = elf_string(names, cursor_u32(&cursor)) };

	section.type = cursor_u32(&cursor);
	section.flags = elf_word(file, &cursor);
	section.address = elf_word(file, &cursor);
	section.offset = elf_word(file, &cursor);
	section.size = elf_word(file, &cursor);
	section.link = cursor_u32(&cursor);
	section.info = cursor_u32(&cursor);
	section.alignment = elf_word(file, &cursor);
	section.entry_size = elf_word(file, &cursor);
	return section;
}

/* No entry of either table is larger than a section's header. */
static struct cursor entry_at(const struct elf_file *file, u64 table, u64 index, u16 size)
{
	u64 offset = add_saturating(table, index * size);

	return cursor_over(file_image_up_to(&file->image, offset, sizeof(Elf64_Shdr)), file->swap);
}

static bool table_fits(const struct elf_file *file, u64 offset, u64 count, u16 size, size_t least)
{
	return offset && count && size >= least && count <= file->image.size / size &&
	       file_image_holds(&file->image, offset, count * size);
}

/* Numbers too large for the header stand in section 0. */
static void read_large_counts(const struct elf_file *file, struct elf_layout *layout)
{
	struct elf_section zero =
		read_section(file, entry_at(file, layout->sections, 0, 0), (struct bytes){});

	if (!layout->sections)
		return;
	if (!layout->section_count)
		layout->section_count = zero.size;
	if (layout->names_index == SHN_XINDEX)
		layout->names_index = zero.link;
	if (layout->segment_count == PN_XNUM)
		layout->segment_count = zero.info;
}

static struct error *read_segments(struct elf_file *file, const struct elf_layout *layout)
{
	if (!layout->segment_count)
		return NULL;
	if (!table_fits(file, layout->segments, layout->segment_count, layout->segment_size,
			file->is_64bit ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr)))
		return error_create(ERROR_CORRUPT, "the program headers lie outside the file");
	TRY_ALLOC(file->segments = calloc(layout->segment_count, sizeof(*file->segments)));
	file->segment_count = layout->segment_count;
	for (size_t i = 0; i < file->segment_count; i++) {
		struct cursor entry = entry_at(file, layout->segments, i, layout->segment_size);

		file->segments[i] = elf_layout_segment(layout, &entry);
	}
	return NULL;
}

/* A program runs without its sections, so a file whose table is lost just has none. */
static struct error *read_sections(struct elf_file *file, const struct elf_layout *layout)
{
	struct bytes names = {};

	if (!table_fits(file, layout->sections, layout->section_count, layout->section_size,
			file->is_64bit ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr))) {
		file->has_lost_sections = layout->sections;
		return NULL;
	}
	TRY_ALLOC(file->sections = calloc(layout->section_count, sizeof(*file->sections)));
	TRY_ALLOC(file->expansions = calloc(layout->section_count, sizeof(*file->expansions)));
	file->section_count = layout->section_count;
	if (layout->names_index < file->section_count) {
		struct cursor entry =
			entry_at(file, layout->sections, layout->names_index, layout->section_size);
		struct elf_section table = read_section(file, entry, names);

		names = file_image_range(&file->image, table.offset, table.size);
	}
	for (size_t i = 0; i < file->section_count; i++)
		file->sections[i] = read_section(
			file, entry_at(file, layout->sections, i, layout->section_size), names);
	return NULL;
}

struct build_id elf_notes_build_id(struct bytes notes, bool swap)
{
	struct cursor cursor = cursor_over(notes, swap);

	while (cursor_left(&cursor)) {
		u32 name_size = cursor_u32(&cursor), size = cursor_u32(&cursor);
		u32 type = cursor_u32(&cursor);
		const u8 *name = cursor_take(&cursor, align_up(name_size, sizeof(u32)));
		const u8 *contents = cursor_take(&cursor, size);

		if (!cursor.failed && type == NT_GNU_BUILD_ID &&
		    name_size == sizeof(ELF_NOTE_GNU) &&
		    !memcmp(name, ELF_NOTE_GNU, sizeof(ELF_NOTE_GNU)))
			return build_id_from(contents, size);
		cursor_skip(&cursor, align_up(size, sizeof(u32)) - size);
	}
	return (struct build_id){};
}

/* Sections come first, since the segments of a debug file may point at bytes that it lacks. */
static struct build_id find_build_id(const struct elf_file *file)
{
	struct build_id id = {};

	for (size_t i = 0; i < file->section_count && !id.size; i++) {
		const struct elf_section *section = &file->sections[i];

		if (section->type == SHT_NOTE)
			id = elf_notes_build_id(
				file_image_range(&file->image, section->offset, section->size),
				file->swap);
	}
	for (size_t i = 0; i < file->segment_count && !id.size; i++) {
		const struct elf_segment *segment = &file->segments[i];

		if (segment->type == PT_NOTE)
			id = elf_notes_build_id(
				file_image_range(&file->image, segment->offset, segment->file_size),
				file->swap);
	}
	return id;
}

/* Processes also map archives, which are not worth expanding in full. */
static bool holds_elf(enum compression compression, struct bytes packed)
{
	CLEANUP(buffer_deinit) struct buffer start = {};

	error_destroy(decompress(compression, packed, SELFMAG, &start));
	return start.size < SELFMAG || !memcmp(start.data, ELFMAG, SELFMAG);
}

static struct error *expand_image(struct file_image *image)
{
	CLEANUP(buffer_deinit) struct buffer expanded = {};
	enum compression compression = compression_detect(file_image_up_to(image, 0, EI_NIDENT));

	if (compression == COMPRESSION_NONE || !holds_elf(compression, file_image_whole(image)))
		return NULL;
	TRY(decompress(compression, file_image_whole(image), decompress_limit(image->size),
		       &expanded));
	file_image_close(image);
	*image = file_image_adopt(expanded.data, expanded.size);
	expanded = (struct buffer){};
	return NULL;
}

static struct error *read_elf_tables(struct elf_file *file)
{
	struct elf_layout layout = {};

	TRY(elf_layout_read(file_image_up_to(&file->image, 0, sizeof(Elf64_Ehdr)), &layout));
	file->is_64bit = layout.is_64bit;
	file->swap = layout.swap;
	file->type = layout.type;
	file->machine = layout.machine;
	file->arch = arch_from_elf(layout.machine, layout.is_64bit);
	file->entry = layout.entry;
	read_large_counts(file, &layout);
	TRY(read_segments(file, &layout));
	TRY(read_sections(file, &layout));
	file->build_id = find_build_id(file);
	return NULL;
}

static struct error *read_tables(struct elf_file *file, const char *path)
{
	struct pe_headers pe;

	TRY_ALLOC(file->path = strdup(path));
	TRY(expand_image(&file->image));
	TRY(pe_read_headers(&file->image, &pe) ? pe_read_tables(file, &pe) : read_elf_tables(file));

	const struct elf_section *text = elf_file_section(file, ".text");

	file->has_code = !text || text->type != SHT_NOBITS;
	file->go_table = elf_file_section(file, ".gopclntab") ?:
				 elf_file_section(file, ".data.rel.ro.gopclntab");
	file->is_go = file->go_table || elf_file_section(file, ".go.buildinfo") ||
		      elf_file_section(file, ".note.go.buildid");
	return NULL;
}

struct error *elf_file_open_fd(int fd, const char *path, struct elf_file **result)
{
	CLEANUP(elf_file_cleanup) struct elf_file *file = calloc(1, sizeof(*file));

	TRY_ALLOC(file);
	if (fstat(fd, &file->status))
		return error_os(errno, "%s", path);
	TRY(file_image_open(&file->image, fd, file->status.st_size, path));
	TRY(error_wrap(read_tables(file, path), "%s", path));
	*result = TAKE(file);
	return NULL;
}

struct error *elf_file_open(const char *path, struct elf_file **file)
{
	AUTO_CLOSE int fd = -1;

	TRY(file_open_regular(path, &fd, NULL));
	return elf_file_open_fd(fd, path, file);
}

struct error *elf_file_open_memory(struct bytes image, const char *name, struct elf_file **result)
{
	CLEANUP(elf_file_cleanup) struct elf_file *file = calloc(1, sizeof(*file));

	TRY_ALLOC(file);
	if (image.size) {
		u8 *copy = malloc(image.size);

		TRY_ALLOC(copy);
		file->image = file_image_adopt(memcpy(copy, image.data, image.size), image.size);
	}
	TRY(error_wrap(read_tables(file, name), "%s", name));
	*result = TAKE(file);
	return NULL;
}

void elf_file_close(struct elf_file *file)
{
	if (!file)
		return;
	for (size_t i = 0; i < file->section_count; i++)
		free((void *)file->expansions[i].contents.data);
	file_image_close(&file->image);
	free(file->expansions);
	free(file->sections);
	free(file->segments);
	free((void *)file->path);
	free(file);
}

struct error *elf_read_build_id(int fd, const char *path, struct build_id *id)
{
	CLEANUP(elf_file_cleanup) struct elf_file *file = NULL;
	struct error *error = elf_file_open_fd(fd, path, &file);

	if (file)
		*id = file->build_id;
	return error;
}

bool elf_probe_build_id(const char *path, struct build_id *id)
{
	AUTO_CLOSE int fd = -1;
	struct error *error = file_open_regular(path, &fd, NULL);

	if (!error)
		error = elf_read_build_id(fd, path, id);

	bool is_elf = !error;

	error_destroy(error);
	return is_elf;
}
