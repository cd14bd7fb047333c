#include "store/held_files.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/hash.h"

#define MOST_HELD 512

struct held_files {
	pthread_mutex_t lock;
	size_t capacity, added;
	struct {
		u64 key;
		int fd;
	} ring[MOST_HELD];
};

struct held_files *held_files_create(void)
{
	return calloc(1, sizeof(struct held_files));
}

void held_files_destroy(struct held_files *files)
{
	for (size_t i = 0; files && i < MIN(files->added, files->capacity); i++)
		file_close(&files->ring[i].fd);
	free(files);
}

size_t held_files_allow(struct held_files *files, size_t descriptors)
{
	pthread_mutex_lock(&files->lock);
	if (!files->added)
		files->capacity = MIN(descriptors, MOST_HELD);
	descriptors = files->capacity;
	pthread_mutex_unlock(&files->lock);
	return descriptors;
}

static u64 key_of(const char *path, const struct build_id *id, u64 inode, u64 generation)
{
	return hash_bytes(path, strlen(path)) ^ (id->size ? hash_bytes(id->bytes, id->size) :
							    hash_u64(hash_u64(inode) + generation));
}

void held_files_add(struct held_files *files, const struct mmap_record *mapping, int fd)
{
	pthread_mutex_lock(&files->lock);
	if (files->capacity) {
		size_t slot = files->added % files->capacity;

		if (files->added++ >= files->capacity)
			file_close(&files->ring[slot].fd);
		files->ring[slot].key = key_of(mapping->path, &mapping->build_id, mapping->inode,
					       mapping->generation);
		files->ring[slot].fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	}
	pthread_mutex_unlock(&files->lock);
}

int held_files_open(struct held_files *files, const struct object_identity *identity)
{
	u64 key =
		key_of(identity->path, &identity->build_id, identity->inode, identity->generation);
	int fd = -1;

	if (!files)
		return -1;
	pthread_mutex_lock(&files->lock);
	for (size_t age = 0; fd < 0 && age < MIN(files->added, files->capacity); age++) {
		size_t slot = (files->added - 1 - age) % files->capacity;

		if (files->ring[slot].key == key)
			fd = fcntl(files->ring[slot].fd, F_DUPFD_CLOEXEC, 0);
	}
	pthread_mutex_unlock(&files->lock);
	return fd;
}
