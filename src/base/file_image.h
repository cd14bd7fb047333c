/*
 * A whole file at consecutive addresses, of which only the parts that are asked for cost time and
 * memory. It is a mapping where the program allows those (guarded_map.h). Elsewhere it is private
 * memory, into which blocks are read on first use. Either way, see shrinkage.h for a file that is
 * truncated meanwhile.
 *
 * Any thread may use an open image, and the bytes that it hands out live until it is closed.
 */
#pragma once

#include "base/error.h"

/* All zeros is empty. Others need only `size`, and whether there is a `reader`. */
struct file_image {
	size_t size;
	u8 *memory; /* on the heap, unless one of the next two is set */
	bool is_mapped;
	struct block_reader *reader;
};

/* `fd` stays the caller's; `path` is for messages. */
MUST_CHECK struct error *file_image_open(struct file_image *image, int fd, u64 size,
					 const char *path);
void file_image_close(struct file_image *image);

/* Takes over what malloc() gave. */
static inline struct file_image file_image_adopt(void *memory, size_t size)
{
	return (struct file_image){ size, memory };
}

static inline bool file_image_holds(const struct file_image *image, u64 offset, u64 size)
{
	return offset <= image->size && size <= image->size - offset;
}

/*
 * For a large part of which little is needed: where it will be. Before any of those bytes is looked
 * at, it has to be filled. Empty unless all of it lies in the file.
 */
static inline struct bytes file_image_place(const struct file_image *image, u64 offset, u64 size)
{
	if (!size || !file_image_holds(image, offset, size))
		return (struct bytes){};
	return (struct bytes){ image->memory + offset, size };
}

void file_image_read_blocks(const struct file_image *image, struct bytes bytes);

/* Gives `bytes` back. Any that lie outside the image are left alone. */
static inline struct bytes file_image_fill(const struct file_image *image, struct bytes bytes)
{
	if (image->reader)
		file_image_read_blocks(image, bytes);
	return bytes;
}

/* Fills them as far as the first NUL. False if there is none. */
bool file_image_fill_string(const struct file_image *image, struct bytes bytes);

/* Empty unless all of it lies in the file. */
static inline struct bytes file_image_range(const struct file_image *image, u64 offset, u64 size)
{
	return file_image_fill(image, file_image_place(image, offset, size));
}

/* As much of it as lies in the file. */
static inline struct bytes file_image_up_to(const struct file_image *image, u64 offset, u64 size)
{
	return file_image_range(image, offset, MIN(size, image->size - MIN(offset, image->size)));
}

static inline struct bytes file_image_whole(const struct file_image *image)
{
	return file_image_range(image, 0, image->size);
}

/* A hint: these bytes need not stay in memory. They can still be read. */
void file_image_release(const struct file_image *image, struct bytes bytes);
