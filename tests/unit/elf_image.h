/* Small ELF files in memory, for the tests of the readers. */
#pragma once

#include "unit.h"

#include "formats/elf/elf_writer.h"

#define BYTES(...) \
	((struct bytes){ (const u8[]){ __VA_ARGS__ }, sizeof((const u8[]){ __VA_ARGS__ }) })
#define IMAGE_ADDRESS 0x10000
#define IMAGE_MOST_SECTIONS 8

struct image_section {
	struct elf_section header; /* its offset and size are filled in */
	struct bytes contents;
};

/*
 * One segment maps the whole file at IMAGE_ADDRESS. The sections are numbered from 1, and their
 * table comes last. `image` is empty, but for its class and byte order.
 */
static inline void write_image(struct elf_writer *image, struct image_section *sections,
			       size_t count)
{
	size_t start = elf_writer_headers_size(image, 1);
	struct elf_section names = { .type = SHT_STRTAB, .offset = start };
	u32 name_offsets[IMAGE_MOST_SECTIONS];

	assert_in_range(count, 1, IMAGE_MOST_SECTIONS);
	elf_pad_to(image, start + 1);
	for (size_t i = 0; i < count; i++) {
		name_offsets[i] = image->out.size - start;
		elf_put_string(image, sections[i].header.name);
	}
	names.size = image->out.size - start;
	for (size_t i = 0; i < count; i++) {
		sections[i].header.offset = image->out.size;
		sections[i].header.size = sections[i].contents.size;
		buffer_append(&image->out, sections[i].contents.data, sections[i].contents.size);
	}

	struct elf_header header = { ET_DYN, EM_S390, 1, count + 2, count + 1, image->out.size };

	elf_put_section(image, 0, &(struct elf_section){});
	for (size_t i = 0; i < count; i++)
		elf_put_section(image, name_offsets[i], &sections[i].header);
	elf_put_section(image, 0, &names);

	size_t size = image->out.size;

	image->out.size = 0;
	elf_put_header(image, &header);
	elf_put_segment(image, &(struct elf_segment){ .type = PT_LOAD,
						      .flags = PF_R | PF_X,
						      .address = IMAGE_ADDRESS,
						      .file_size = size,
						      .memory_size = size });
	image->out.size = size;
}

static inline struct elf_file *open_image(struct bytes image)
{
	struct elf_file *file = NULL;

	assert_ok(elf_file_open_memory(image, "image", &file));
	return file;
}
