/*
 * Follows which objects are hit. Records reach us in no order across CPUs, and saving a file too
 * many does no harm, so a hit counts for all that its process mapped there lately. A mapping may
 * arrive one batch after its first sample, and a sample one batch after the exit of its process.
 */
#include "events/host/process.h"
#include "formats/jitdump/jitdump.h"
#include "state/process.h"
#include "tools/record/capture/files.h"
#include "tools/record/capture/jit_files.h"
#include "tools/record/capture/modules.h"

struct followed_mapping {
	u64 start, end;
	struct captured_file *file;
};

/* One program in one process: exec starts another. */
struct image {
	s32 pid, parent_pid;
	u64 time;				  /* of its latest change */
	VECTOR(struct followed_mapping) mappings; /* of files that are not hit yet */
	struct jit_file *perf_map, *jitdump;
	struct image *former;
	bool ended;
};

struct watcher {
	struct capture *capture;
	struct captured_files files;
	struct module_watch modules;
	struct table images; /* by pid, the newest */
	struct batch *previous;
	number_set ending, ended; /* pids with an image that ended in this batch, and in the last */
};

struct watcher *watcher_create(struct capture *capture)
{
	struct watcher *watcher = calloc(1, sizeof(*watcher));

	if (watcher)
		watcher->capture = watcher->files.capture = capture;
	return watcher;
}

static struct image *find_image(const struct watcher *watcher, s32 pid)
{
	return table_get(&watcher->images, (u32)pid);
}

static void end_image(struct watcher *watcher, struct image *image)
{
	if (image && number_set_add(&watcher->ending, image->pid))
		image->ended = true;
}

static struct image *start_image(struct watcher *watcher, s32 pid)
{
	struct image *image = calloc(1, sizeof(*image));
	struct table_slot *slot = image ? table_insert(&watcher->images, (u32)pid) : NULL;

	if (!slot) {
		free(image);
		return NULL;
	}
	image->pid = pid;
	image->former = slot->pointer;
	image->parent_pid = image->former ? image->former->parent_pid : 0;
	end_image(watcher, image->former);
	return slot->pointer = image;
}

/* A fork or exec may arrive after what followed it on another CPU, and then ends nothing. */
static struct image *image_after(struct watcher *watcher, const struct change *change)
{
	struct image *image = find_image(watcher, change->mapping.pid);
	u64 time = change->origin.id.time;

	if (!image || (change->kind != CHANGE_MAP && time >= image->time))
		image = start_image(watcher, change->mapping.pid);
	if (image)
		image->time = MAX(image->time, time);
	return image;
}

/* Frees an image and those before it. */
static void destroy_images(struct watcher *watcher, struct image *image)
{
	while (image) {
		struct image *former = image->former;

		vector_for_each(mapping, &image->mappings)
			captured_files_release(&watcher->files, mapping->file);
		vector_deinit(&image->mappings);
		jit_file_destroy(watcher->capture, image->perf_map);
		jit_file_destroy(watcher->capture, image->jitdump);
		free(image);
		image = former;
	}
}

/* Takes over one use of the file. */
static void follow(struct watcher *watcher, struct image *image, struct followed_mapping added)
{
	bool known = false;

	vector_for_each(mapping, &image->mappings)
		known |= mapping->file == added.file && mapping->start == added.start &&
			 mapping->end == added.end;
	if (known || !vector_push(&image->mappings, added))
		captured_files_release(&watcher->files, added.file);
}

static void apply_mapping(struct watcher *watcher, const struct change *change)
{
	const struct mmap_record *mapping = &change->mapping;
	struct image *image = image_after(watcher, change);

	if (!image)
		return;
	if (mapping_has_no_file(mapping->path)) {
		jit_file_note_mapping(watcher->capture, &image->perf_map, change);
	} else if (jitdump_is_path(mapping->path)) {
		jit_file_note_mapping(watcher->capture, &image->jitdump, change);
	} else {
		struct followed_mapping added = { mapping->start, mapping->start + mapping->length,
						  captured_files_get(&watcher->files, change,
								     image->parent_pid) };

		if (added.file)
			follow(watcher, image, added);
	}
	if (change->mode == CPU_MODE_KERNEL)
		module_watch_note(&watcher->modules, mapping);
}

static void apply_fork(struct watcher *watcher, const struct change *change)
{
	const struct image *parent = find_image(watcher, change->parent_pid);
	struct image *child = image_after(watcher, change);

	if (!child)
		return;
	child->parent_pid = change->parent_pid;
	if (!parent)
		return;
	vector_for_each(mapping, &parent->mappings) {
		if (!mapping->file->watched.hit && vector_push(&child->mappings, *mapping))
			mapping->file->watched.users++;
	}
}

static void apply_change(struct watcher *watcher, const struct change *change)
{
	if (change->kind == CHANGE_MAP)
		apply_mapping(watcher, change);
	else if (change->kind == CHANGE_FORK)
		apply_fork(watcher, change);
	else if (change->kind == CHANGE_EXEC)
		image_after(watcher, change);
	else
		end_image(watcher, find_image(watcher, change->mapping.pid));
}

static void hit_image(struct watcher *watcher, struct image *image, const struct page_hit *hit)
{
	size_t kept = 0;

	vector_for_each(mapping, &image->mappings) {
		if (hit->whole_process ||
		    (hit->page < mapping->end && hit->page + HIT_PAGE_SIZE > mapping->start))
			captured_files_hit(&watcher->files, mapping->file);
		if (mapping->file->watched.hit)
			captured_files_release(&watcher->files, mapping->file);
		else
			image->mappings.items[kept++] = *mapping;
	}
	image->mappings.count = kept;
	jit_file_hit(watcher->capture, image->perf_map);
	jit_file_hit(watcher->capture, image->jitdump);
}

static void apply_hits(struct watcher *watcher, const struct batch *batch)
{
	vector_for_each(hit, &batch->hits) {
		for (struct image *at = find_image(watcher, hit->pid); at; at = at->former)
			hit_image(watcher, at, hit);
	}
}

static void retire_images(struct watcher *watcher, s32 pid)
{
	struct image *newest = find_image(watcher, pid);
	struct task_status status;

	if (!newest)
		return;
	destroy_images(watcher, TAKE(newest->former));
	if (!newest->ended)
		return;
	/* The other threads may outlive the first. */
	if (task_read_status(pid, &status) && status.threads > 1) {
		end_image(watcher, newest);
		return;
	}
	destroy_images(watcher, newest);
	table_remove(&watcher->images, (u32)pid);
}

static void retire_ended(struct watcher *watcher)
{
	vector_for_each(pid, &watcher->ended) {
		if (!number_set_has(&watcher->ending, *pid))
			retire_images(watcher, *pid);
	}
	vector_deinit(&watcher->ended);
	watcher->ended = watcher->ending;
	watcher->ending = (number_set){};
}

static int compare_changes(const void *left, const void *right)
{
	const struct change *a = left, *b = right;

	return COMPARE(a->origin.id.time, b->origin.id.time) ?: COMPARE(a->order, b->order);
}

void watcher_take_batch(void *context, void *argument)
{
	struct watcher *watcher = context;
	struct batch *batch = argument;
	size_t applied = 0;

	vector_sort(&batch->changes, compare_changes);
	for (; applied < batch->changes.count; applied++)
		apply_change(watcher, &batch->changes.items[applied]);
	module_watch_check(&watcher->modules, watcher->capture, batch);
	for (; applied < batch->changes.count; applied++)
		apply_change(watcher, &batch->changes.items[applied]);
	watcher->capture->outstanding--;

	if (watcher->previous && batch->changes.count)
		apply_hits(watcher, watcher->previous);
	apply_hits(watcher, batch);
	retire_ended(watcher);
	batch_destroy(watcher->previous);
	watcher->previous = batch;
}

void watcher_compose_table(const struct watcher *watcher, struct composer *table)
{
	captured_files_compose_table(&watcher->files, table);
}

void watcher_destroy(struct watcher *watcher)
{
	if (!watcher)
		return;
	table_for_each(slot, &watcher->images)
		destroy_images(watcher, slot->pointer);
	table_deinit(&watcher->images);
	captured_files_deinit(&watcher->files);
	module_watch_deinit(&watcher->modules);
	batch_destroy(watcher->previous);
	vector_deinit(&watcher->ending);
	vector_deinit(&watcher->ended);
	free(watcher);
}
