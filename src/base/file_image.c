#include "base/file_image.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "base/guarded_map.h"
#include "base/memory.h"
#include "base/shrinkage.h"

/* Smaller files are read at once: JIT tools write more of them than a process may have mappings. */
#define SMALLEST_MAPPED_FILE (16 * KIB)
/* Reading by blocks takes a descriptor, which a smaller file is not worth. */
#define SMALLEST_FILE_IN_BLOCKS MIB
#define BLOCK_BYTES ((size_t)(128 * KIB))
#define STRING_STEP ((size_t)KIB)
#define BLOCKS_PER_WORD 64

struct block_reader {
	int fd;
	struct shrinkage *shrinkage;
	pthread_mutex_t lock;
	_Atomic u64 present[]; /* a bit for each block */
};

static struct error *read_at_once(struct file_image *image, int fd, size_t size, const char *path)
{
	AUTO_FREE u8 *memory = malloc(size + 1);
	size_t got;

	if (!memory)
		return size < SMALLEST_MAPPED_FILE ? error_no_memory() :
						     error_os(ENOMEM, "%s", path);
	TRY(file_read_at(fd, path, 0, memory, size, &got));
	*image = file_image_adopt(TAKE(memory), got);
	return NULL;
}

/* Fails once half of the descriptors are taken: the rest are the program's. */
static int spare_descriptor(int fd)
{
	int own = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);

	if (own >= getdtablesize() / 2)
		file_close(&own);
	return own;
}

static bool start_reader(struct file_image *image, int fd, size_t size, const char *path)
{
	size_t words = size / BLOCK_BYTES / BLOCKS_PER_WORD + 1;
	AUTO_FREE struct block_reader *reader = calloc(1, sizeof(*reader) + words * sizeof(u64));
	AUTO_CLOSE int own = spare_descriptor(fd);

	if (!reader || own < 0 || !(reader->shrinkage = shrinkage_create(path)))
		return false;

	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (memory == MAP_FAILED) {
		shrinkage_destroy(reader->shrinkage);
		return false;
	}
	reader->fd = file_take(&own);
	pthread_mutex_init(&reader->lock, NULL);
	*image = (struct file_image){ size, memory, .reader = TAKE(reader) };
	return true;
}

struct error *file_image_open(struct file_image *image, int fd, u64 size, const char *path)
{
	if (size > SIZE_MAX / 2)
		return error_os(EFBIG, "%s", path);

	void *mapping = size >= SMALLEST_MAPPED_FILE ? guarded_map_open(fd, size, path) : NULL;

	if (mapping)
		*image = (struct file_image){ size, mapping, .is_mapped = true };
	else if (size < SMALLEST_FILE_IN_BLOCKS || !start_reader(image, fd, size, path))
		TRY(read_at_once(image, fd, size, path));
	return NULL;
}

void file_image_close(struct file_image *image)
{
	if (image->is_mapped) {
		guarded_map_close(image->memory);
	} else if (image->reader) {
		munmap(image->memory, image->size);
		file_close(&image->reader->fd);
		shrinkage_destroy(image->reader->shrinkage);
		pthread_mutex_destroy(&image->reader->lock);
		free(image->reader);
	} else {
		free(image->memory);
	}
	*image = (struct file_image){};
}

/* The first block from `block` on that is not present, or one that is not before `end`. */
static size_t next_absent(struct block_reader *reader, size_t block, size_t end)
{
	for (; block < end; block = align_up(block + 1, BLOCKS_PER_WORD)) {
		u64 absent = ~reader->present[block / BLOCKS_PER_WORD] >> block % BLOCKS_PER_WORD;

		if (absent)
			return block + __builtin_ctzll(absent);
	}
	return end;
}

static void read_block(const struct file_image *image, size_t block)
{
	struct block_reader *reader = image->reader;
	size_t start = block * BLOCK_BYTES, size = MIN(BLOCK_BYTES, image->size - start), got;

	error_destroy(file_read_at(reader->fd, "", start, image->memory + start, size, &got));
	if (got < size)
		shrinkage_note(reader->shrinkage);
	reader->present[block / BLOCKS_PER_WORD] |= (u64)1 << block % BLOCKS_PER_WORD;
}

void file_image_read_blocks(const struct file_image *image, struct bytes bytes)
{
	struct block_reader *reader = image->reader;
	size_t offset = (uintptr_t)bytes.data - (uintptr_t)image->memory, size = bytes.size;

	if (!size || !file_image_holds(image, offset, size))
		return;

	size_t end = (offset + size - 1) / BLOCK_BYTES + 1;
	size_t block = next_absent(reader, offset / BLOCK_BYTES, end);

	if (likely(block >= end))
		return;
	memory_prefer_huge_pages(image->memory + offset, size);
	pthread_mutex_lock(&reader->lock);
	while ((block = next_absent(reader, block, end)) < end)
		read_block(image, block);
	pthread_mutex_unlock(&reader->lock);
}

bool file_image_fill_string(const struct file_image *image, struct bytes bytes)
{
	for (size_t done = 0; done < bytes.size; done += STRING_STEP) {
		struct bytes step = { bytes.data + done, MIN(bytes.size - done, STRING_STEP) };

		if (memchr(file_image_fill(image, step).data, '\0', step.size))
			return true;
	}
	return false;
}

void file_image_release(const struct file_image *image, struct bytes bytes)
{
	size_t offset = (uintptr_t)bytes.data - (uintptr_t)image->memory;
	size_t skip = align_up(offset, getpagesize()) - offset;

	if (image->is_mapped && offset < image->size && bytes.size > skip)
		madvise((void *)(bytes.data + skip), bytes.size - skip, MADV_DONTNEED);
}
