#include "store/mapping_fit.h"

#define LARGEST_PAGE (64 * KIB)

/* From the first segment's page to the end of the last. A loader begins by mapping all that. */
static u64 span_of(const struct elf_file *file, const struct elf_segment *first, u64 page)
{
	u64 end = 0;

	for (size_t i = 0; i < file->segment_count; i++) {
		if (file->segments[i].type == PT_LOAD)
			end = MAX(end, file->segments[i].address + file->segments[i].memory_size);
	}
	return align_up(end, page) - (first->address & -page);
}

static enum fit fit_in_pages(const struct first_mapping *mapping, const struct elf_file *file,
			     const struct elf_segment *code, u64 page)
{
	u64 start = code->offset & -page;
	u64 length = align_up(code->offset + code->file_size, page) - start;
	bool is_placed = file->type != ET_EXEC ||
			 mapping->start - mapping->offset == code->address - code->offset;

	if ((mapping->start | mapping->offset) % page)
		return FIT_NONE;

	u64 mapped = align_up(mapping->length, page);

	if (mapping->offset == start && is_placed &&
	    (mapped == length || mapped == span_of(file, code, page)))
		return FIT_EXACT;
	if (mapping->offset - start < length && mapped <= length - (mapping->offset - start))
		return FIT_INSIDE;
	return mapped == length ? FIT_SHIFTED : FIT_NONE;
}

static bool overlaps(const struct first_mapping *mapping, const struct elf_segment *segment)
{
	/* Old programs have all their segments mapped as code, each from its start. */
	bool is_whole = segment->offset - mapping->offset < LARGEST_PAGE &&
			mapping->length <= segment->memory_size + 2 * LARGEST_PAGE;

	return segment->offset < add_saturating(mapping->offset, mapping->length) &&
	       mapping->offset < add_saturating(segment->offset, segment->file_size) &&
	       ((segment->flags & PF_X) || is_whole);
}

enum fit mapping_fit(const struct first_mapping *mapping, const struct elf_file *file)
{
	static const u64 page_sizes[] = { 4 * KIB, 16 * KIB, LARGEST_PAGE };
	enum fit best = FIT_NONE;
	bool is_shifted = false;

	if (!mapping->executable || !mapping->length || !file->segment_count || !file->has_code)
		return FIT_INSIDE;
	for (size_t i = 0; i < file->segment_count; i++) {
		const struct elf_segment *segment = &file->segments[i];

		if (segment->type != PT_LOAD)
			continue;
		if (overlaps(mapping, segment))
			best = MAX(best, FIT_OVERLAPS);
		for (size_t k = 0; (segment->flags & PF_X) && k < ARRAY_SIZE(page_sizes); k++) {
			u64 page = page_sizes[k];

			/*
			 * Only the smallest pages are believed of a length that does not fill them.
			 */
			if (k && mapping->length % page)
				continue;

			enum fit fit = fit_in_pages(mapping, file, segment, page);

			is_shifted |= fit == FIT_SHIFTED && mapping->offset;
			best = MAX(best, fit);
		}
	}
	return is_shifted && best < FIT_INSIDE ? FIT_SHIFTED : best;
}
