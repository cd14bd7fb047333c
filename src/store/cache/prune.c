#include "store/cache/prune.h"

#include <fts.h>
#include <sys/stat.h>

#include "base/table.h"

/* With `counted`, adds up the files that are not in it yet; without, finds the last use. */
static struct error *walk_entry(const char *root, struct cache_usage *usage, struct table *counted)
{
	CLEANUP(buffer_deinit) struct buffer path = {};
	bool has_memory = true;

	buffer_printf(&path, "%s/%s", root, usage->entry->directory);

	char *const tops[] = { (char *)buffer_terminate(&path), NULL };
	FTS *walk = path.failed ? NULL : fts_open(tops, FTS_PHYSICAL | FTS_NOCHDIR, NULL);

	TRY_ALLOC(walk);
	for (FTSENT *found; (found = fts_read(walk));) {
		const struct stat *status = found->fts_statp;

		if (found->fts_info == FTS_D && !counted)
			usage->used = MAX(usage->used, status->st_mtime);
		if (found->fts_info != FTS_F)
			continue;
		if (!counted) {
			usage->used = MAX(usage->used, status->st_atime);
		} else if (!table_find(counted, status->st_ino)) {
			usage->size += (u64)status->st_blocks * S_BLKSIZE;
			has_memory &= table_insert(counted, status->st_ino) != NULL;
		}
	}
	fts_close(walk);
	return has_memory ? NULL : error_no_memory();
}

static int newest_first(const void *left, const void *right)
{
	const struct cache_usage *a = left, *b = right;

	return COMPARE(b->used, a->used) ?: COMPARE(a->entry, b->entry);
}

struct error *cache_measure(const char *root, const struct cache_entries *entries,
			    cache_usages *usages)
{
	CLEANUP(table_deinit) struct table counted = {};

	vector_for_each(entry, &entries->list) {
		TRY_ALLOC(vector_push(usages, (struct cache_usage){ entry }));
		TRY(walk_entry(root, vector_last(usages), NULL));
	}
	vector_sort(usages, newest_first);
	vector_for_each(usage, usages)
		TRY(walk_entry(root, usage, &counted));
	return NULL;
}
