#include "formats/perfdata/chunk.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "base/file.h"
#include "base/guarded_map.h"
#include "base/memory.h"

#define MEMORY_LIMIT GIB
#define SPILLED_CHUNK_SIZE (64 * MIB)
#define LARGEST_POOLED_CHUNK (4 * MIB)
#define DROP_AGAIN_DISTANCE (64 * CHUNK_DROP_SIZE)
/* Of a large sparse file, so many ranges are dropped together. */
#define RANGES_PER_GROUP 4
#define LARGE_FILE (128 * MIB)
#define LONGEST_SEARCH ((size_t)64)

struct chunk *chunk_create(size_t capacity)
{
	struct chunk *chunk = capacity < SIZE_MAX / 2 ? malloc(sizeof(*chunk) + capacity) : NULL;

	if (chunk)
		*chunk = (struct chunk){ .references = 1,
					 .capacity = capacity,
					 .data = (u8 *)(chunk + 1) };
	return chunk;
}

static void release_mapping(void *data, size_t size, bool is_input_file)
{
	if (is_input_file)
		guarded_map_close(data);
	else
		munmap(data, size);
}

static void unmap(struct chunk *chunk)
{
	release_mapping(chunk->data, chunk->capacity, chunk->is_input_file);
	free(chunk);
}

/* For each group of ranges in a mapped file, how many have been done with. */
static atomic_uchar *drop_counts(const struct chunk *chunk)
{
	return (atomic_uchar *)(chunk + 1);
}

static struct chunk *adopt_mapping(void *data, size_t size, bool is_input_file)
{
	struct chunk *chunk = calloc(1, sizeof(*chunk) + size / CHUNK_DROP_SIZE + 1);

	if (chunk)
		*chunk = (struct chunk){ 1, is_input_file, false, size, data, unmap };
	else
		release_mapping(data, size, is_input_file);
	return chunk;
}

struct chunk *chunk_map_file(int fd, u64 size, const char *path)
{
	struct rlimit limit;

	/* Where addresses are scarce, they are better spent on symbols. */
	if (sizeof(void *) < sizeof(u64) || getrlimit(RLIMIT_AS, &limit) ||
	    limit.rlim_cur != RLIM_INFINITY)
		return NULL;

	void *data = guarded_map_open(fd, size, path);

	if (!data)
		return NULL;
	/* What comes from the disk is then cached in large pieces, which are quicker to map. */
	memory_prefer_huge_pages(data, size);
	return adopt_mapping(data, size, true);
}

void chunk_drop_range(const struct chunk *chunk, u64 start, u64 end)
{
	if (chunk->is_input_file)
		madvise(chunk->data + start, MIN(end, chunk->capacity) - start, MADV_DONTNEED);
}

void chunk_drop_pages(const struct chunk *chunk, u64 offset)
{
	unsigned int ranges = chunk->drops_in_groups ? RANGES_PER_GROUP : 1;
	u64 size = ranges * CHUNK_DROP_SIZE, start = offset - offset % size;

	if (!chunk->is_input_file || ++drop_counts(chunk)[start / size] % ranges)
		return;
	chunk_drop_range(chunk, start, start + size);
	/* A record that straddles two ranges can bring back one that was dropped already. */
	if (start >= DROP_AGAIN_DISTANCE)
		chunk_drop_range(chunk, start - DROP_AGAIN_DISTANCE,
				 start - DROP_AGAIN_DISTANCE + size);
}

void chunk_expect_sparse_reads(struct chunk *chunk)
{
	chunk->drops_in_groups = chunk->capacity >= LARGE_FILE;
}

static struct error *create_spilled(size_t capacity, const char *directory, struct chunk **chunk)
{
	AUTO_CLOSE int fd = -1;

	TRY(file_create_scratch(directory, &fd));

	/* Reserved now, since a write to a mapping on a full disk would kill the process. */
	int failure = posix_fallocate(fd, 0, (off_t)capacity);
	void *data = failure ? MAP_FAILED :
			       mmap(NULL, capacity, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (data == MAP_FAILED)
		return error_os(failure ? failure : errno,
				"no room for the records that wait to be sorted");
	TRY_ALLOC(*chunk = adopt_mapping(data, capacity, false));
	return NULL;
}

struct chunk *chunk_hold(struct chunk *chunk)
{
	atomic_fetch_add_explicit(&chunk->references, 1, memory_order_relaxed);
	return chunk;
}

void chunk_release(struct chunk *chunk)
{
	if (!chunk || atomic_fetch_sub_explicit(&chunk->references, 1, memory_order_acq_rel) > 1)
		return;
	if (chunk->destroy)
		chunk->destroy(chunk);
	else
		free(chunk);
}

static struct chunk *find_idle(struct chunk_pool *pool, size_t capacity)
{
	for (size_t i = 0; i < MIN(pool->chunks.count, LONGEST_SEARCH); i++) {
		pool->hand = (pool->hand + 1) % pool->chunks.count;

		struct chunk *chunk = pool->chunks.items[pool->hand];

		if (chunk->capacity >= capacity &&
		    atomic_load_explicit(&chunk->references, memory_order_acquire) == 1)
			return chunk;
	}
	return NULL;
}

struct error *chunk_pool_get(struct chunk_pool *pool, size_t capacity, struct chunk **chunk)
{
	if (capacity > LARGEST_POOLED_CHUNK) {
		TRY_ALLOC(*chunk = chunk_create(capacity));
		return NULL;
	}

	struct chunk *pooled = find_idle(pool, capacity);

	if (!pooled) {
		TRY_ALLOC(vector_reserve(&pool->chunks, pool->chunks.count + 1));
		if (pool->bytes < MEMORY_LIMIT)
			TRY_ALLOC(pooled = chunk_create(capacity));
		else
			TRY(create_spilled(SPILLED_CHUNK_SIZE, pool->scratch_directory, &pooled));
		pool->chunks.items[pool->chunks.count++] = pooled;
		pool->bytes += capacity;
	}
	*chunk = chunk_hold(pooled);
	return NULL;
}

void chunk_pool_deinit(struct chunk_pool *pool)
{
	vector_for_each(chunk, &pool->chunks)
		chunk_release(*chunk);
	vector_deinit(&pool->chunks);
}
