/*
 * The processes are those of state/, but their address spaces hold only the files that have not
 * been hit yet, so they are nearly empty where it counts. A process's version is the time of its
 * latest change.
 *
 * Records reach us in no order across CPUs: a mapping may arrive one pass after its first sample,
 * and a sample one pass after its mapping was replaced. Saving a file too many does no harm, so a
 * hit counts for all that its process had there in the last two passes.
 */
#include "tools/record/capture/watcher.h"

#include "formats/jitdump/jitdump.h"
#include "state/threads.h"
#include "tools/record/capture/files.h"
#include "tools/record/capture/jit_files.h"
#include "tools/record/capture/modules.h"

/* How often the files that no process maps any more are closed. */
#define SWEEP_INTERVAL NSEC_PER_SEC
/* Above these bits, arm64 keeps the signature of a return address. */
#define ADDRESS_MASK (BIT(48) - 1)

/* What a process had mapped before an exec, or before a mapping over another. */
struct former_space {
	struct space space;
	struct former_space *earlier;
};

struct watcher {
	struct capture_services services;
	struct captured_files files;
	struct jit_files jit;
	struct module_watch modules;

	struct threads threads;
	struct table former[2]; /* by pid: from this pass, and from the one before */
	struct activity *previous;
	u64 next_sweep, exits_at_sweep;
};

struct watcher *watcher_create(const struct capture_services *services,
			       const struct elf_file *own_vdso)
{
	struct watcher *watcher = calloc(1, sizeof(*watcher));

	if (!watcher)
		return NULL;
	watcher->services = *services;
	watcher->files.services = watcher->jit.services = &watcher->services;
	watcher->files.own_vdso = own_vdso;
	return watcher;
}

/* Kernel modules belong to a process of their own. */
static s32 task_of(s32 pid)
{
	return pid == KERNEL_PID ? 0 : pid;
}

static struct process *find_process(const struct watcher *watcher, s32 pid)
{
	return table_get(&watcher->threads.processes_by_pid, (u32)task_of(pid));
}

static struct error *remember_space(struct watcher *watcher, const struct process *process)
{
	if (!process->user.root)
		return NULL;

	AUTO_FREE struct former_space *former = malloc(sizeof(*former));
	struct table_slot *slot = table_insert(&watcher->former[0], (u32)process->pid);

	TRY_ALLOC(former && slot);
	*former = (struct former_space){ space_copy(process->user), slot->pointer };
	slot->pointer = TAKE(former);
	return NULL;
}

static void forget_spaces(struct table *by_pid)
{
	table_for_each(slot, by_pid) {
		while (slot->pointer) {
			AUTO_FREE struct former_space *former = slot->pointer;

			slot->pointer = former->earlier;
			space_release(&former->space);
		}
	}
	table_deinit(by_pid);
}

/* Returns the first mapping in the range, or an empty one. */
static struct mapping hit_first(struct watcher *watcher, s32 pid, struct space space, u64 start,
				u64 end)
{
	const struct mapping *mapping = space_next(space, start);

	if (!mapping || mapping->start >= end)
		return (struct mapping){};
	captured_files_hit(&watcher->files, pid, mapping);
	return *mapping;
}

static void hit_present(struct watcher *watcher, struct process *process, u64 start, u64 end)
{
	for (struct mapping hit;
	     (hit = hit_first(watcher, process->pid, process->user, start, end)).object;
	     start = hit.end)
		error_destroy(space_remove(&process->user, hit.start, hit.end));
}

static void hit_former(struct watcher *watcher, s32 pid, u64 start, u64 end)
{
	for (size_t age = 0; age < ARRAY_SIZE(watcher->former); age++) {
		const struct former_space *former = table_get(&watcher->former[age], (u32)pid);

		for (; former; former = former->earlier)
			hit_first(watcher, pid, former->space, start, end);
	}
}

static struct error *follow_file(struct watcher *watcher, struct process *process,
				 const struct change *change)
{
	const struct mmap_record *record = &change->mapping;
	struct mapping mapping = {
		record->start, add_saturating(record->start, record->length), record->page_offset,
		captured_files_get(&watcher->files, change, process->parent_pid)
	};
	const struct mapping *covered = space_next(process->user, mapping.start);

	if (covered && covered->start < mapping.end) {
		/* A record that comes late may be the older of the two. */
		if (change->origin.id.time < process->version)
			hit_present(watcher, process, mapping.start, mapping.end);
		else
			TRY(remember_space(watcher, process));
	}
	return mapping.object ? space_insert(&process->user, mapping) :
				space_remove(&process->user, mapping.start, mapping.end);
}

static struct error *apply_mapping(struct watcher *watcher, struct process *process,
				   const struct change *change)
{
	const char *path = change->mapping.path;

	if (change->mode == CPU_MODE_KERNEL)
		module_watch_note(&watcher->modules, &change->mapping);
	if (!mapping_has_no_file(path) && !jitdump_is_path(path))
		return follow_file(watcher, process, change);
	jit_files_note_mapping(&watcher->jit, change);
	return NULL;
}

/* For a child whose own mappings arrived before its fork. */
static struct error *inherit_late(struct process *child, const struct process *parent)
{
	for (const struct mapping *mapping = space_next(parent->user, 0); mapping;
	     mapping = space_next(parent->user, mapping->end)) {
		const struct mapping *own = space_next(child->user, mapping->start);

		if (!own || own->start >= mapping->end)
			TRY(space_insert(&child->user, *mapping));
	}
	return NULL;
}

static struct error *apply_fork(struct watcher *watcher, struct thread **child,
				const struct change *change)
{
	const struct process *parent = find_process(watcher, change->parent_pid);
	s32 pid = change->mapping.pid;
	u64 time = change->origin.id.time;
	bool is_late = time < (*child)->process->version;

	if (parent == (*child)->process)
		return NULL;
	if (!is_late) {
		jit_files_end(&watcher->jit, pid);
		TRY(remember_space(watcher, (*child)->process));
		TRY(threads_start(&watcher->threads, pid, pid, NULL, time, child));
	}
	(*child)->process->parent_pid = change->parent_pid;
	/* Unless its exec has arrived first. */
	if ((*child)->process->jit.born <= time)
		jit_files_note_fork(&watcher->jit, change);
	if (!parent)
		return NULL;
	return is_late ? inherit_late((*child)->process, parent) :
			 process_inherit((*child)->process, parent);
}

static struct error *apply_exec(struct watcher *watcher, struct thread *thread, u64 time)
{
	/* When another thread calls exec, it takes the tid of the first, which has just exited. */
	thread->exit_number = 0;
	if (time < thread->process->version)
		return NULL;
	jit_files_end(&watcher->jit, thread->tid);
	TRY(remember_space(watcher, thread->process));
	process_exec(thread->process, time);
	return NULL;
}

static struct error *apply_change(struct watcher *watcher, const struct change *change)
{
	s32 pid = task_of(change->mapping.pid), tid = change->mapping.tid;
	u64 time = change->origin.id.time;
	struct thread *thread;

	if (change->kind == CHANGE_EXIT) {
		jit_files_end(&watcher->jit, tid);
		return threads_note_exit(&watcher->threads, tid, time);
	}
	/* The other threads may outlive the first. */
	if (change->kind == CHANGE_FORK && tid != pid)
		return threads_get(&watcher->threads, pid, tid, &thread);
	TRY(threads_get(&watcher->threads, pid, pid, &thread));
	if (change->kind == CHANGE_MAP)
		TRY(apply_mapping(watcher, thread->process, change));
	else if (change->kind == CHANGE_FORK)
		TRY(apply_fork(watcher, &thread, change));
	else
		TRY(apply_exec(watcher, thread, time));
	thread->process->version = MAX(thread->process->version, time);
	return NULL;
}

static void hit_words(struct watcher *watcher, const struct stack_words *words)
{
	struct process *process = find_process(watcher, words->pid);
	bool has_former = table_get(&watcher->former[0], (u32)words->pid) ||
			  table_get(&watcher->former[1], (u32)words->pid);
	const struct mapping *first = process ? space_next(process->user, 0) : NULL;
	u64 lowest = has_former ? HIT_PAGE_SIZE : first ? first->start : UINT64_MAX;
	size_t size = words->are_32bit ? sizeof(u32) : sizeof(u64);

	for (size_t at = 0; (first || has_former) && at + size <= words->bytes.size; at += size) {
		const u8 *word = words->bytes.data + at;
		u64 address = words->are_32bit ? load_u32(word, false) :
						 load_u64(word, false) & ADDRESS_MASK;

		if (address < lowest)
			continue;
		if (first)
			hit_present(watcher, process, address - 1, address + 1);
		if (has_former)
			hit_former(watcher, words->pid, address - 1, address + 1);
	}
}

static void apply_hits(struct watcher *watcher, const struct activity *activity)
{
	vector_for_each(hit, &activity->hits) {
		struct process *process = find_process(watcher, hit->pid);

		if (process)
			hit_present(watcher, process, hit->page, hit->page + HIT_PAGE_SIZE);
		hit_former(watcher, task_of(hit->pid), hit->page, hit->page + HIT_PAGE_SIZE);
		jit_files_hit(&watcher->jit, hit->pid);
	}
	vector_for_each(words, &activity->stacks)
		hit_words(watcher, words);
}

/* One that has just exited may still be sampled. */
static bool is_alive(const struct watcher *watcher, const struct thread *thread)
{
	return thread && (!thread->exit_number || thread->exit_number > watcher->exits_at_sweep);
}

/* A file that is held open keeps its disk space. */
static void sweep(struct watcher *watcher)
{
	u64 now = host_clock(CLOCK_MONOTONIC);

	if (now < watcher->next_sweep)
		return;
	watcher->next_sweep = now + SWEEP_INTERVAL;
	table_for_each(slot, &watcher->threads.by_tid) {
		const struct thread *thread = slot->pointer;

		if (is_alive(watcher, thread) &&
		    (thread->tid == thread->process->pid ||
		     !is_alive(watcher, threads_find(&watcher->threads, thread->process->pid))))
			captured_files_mark(thread->process->user);
	}
	watcher->exits_at_sweep = watcher->threads.exits;
	table_for_each(slot, &watcher->former[0]) {
		for (const struct former_space *at = slot->pointer; at; at = at->earlier)
			captured_files_mark(at->space);
	}
	captured_files_sweep(&watcher->files);
}

static int compare_changes(const void *left, const void *right)
{
	const struct change *a = left, *b = right;

	return COMPARE(a->origin.id.time, b->origin.id.time) ?: COMPARE(a->order, b->order);
}

void watcher_take(struct watcher *watcher, struct activity *activity)
{
	size_t applied = 0;

	/* Without memory a file may go unsaved, which must not end the recording. */
	vector_sort(&activity->changes, compare_changes);
	for (; applied < activity->changes.count; applied++)
		error_destroy(apply_change(watcher, &activity->changes.items[applied]));
	module_watch_check(&watcher->modules, &watcher->services, activity);
	for (; applied < activity->changes.count; applied++)
		error_destroy(apply_change(watcher, &activity->changes.items[applied]));
	watcher->services.amendments->outstanding--;

	if (watcher->previous && activity->changes.count)
		apply_hits(watcher, watcher->previous);
	apply_hits(watcher, activity);
	jit_files_retire(&watcher->jit);
	sweep(watcher);
	forget_spaces(&watcher->former[1]);
	watcher->former[1] = watcher->former[0];
	watcher->former[0] = (struct table){};
	activity_destroy(watcher->previous);
	watcher->previous = activity;
}

void watcher_compose_table(const struct watcher *watcher, struct composer *table)
{
	captured_files_compose_table(&watcher->files, table);
}

void watcher_destroy(struct watcher *watcher)
{
	if (!watcher)
		return;
	for (size_t age = 0; age < ARRAY_SIZE(watcher->former); age++)
		forget_spaces(&watcher->former[age]);
	threads_deinit(&watcher->threads);
	jit_files_deinit(&watcher->jit);
	captured_files_deinit(&watcher->files);
	module_watch_deinit(&watcher->modules);
	activity_destroy(watcher->previous);
	free(watcher);
}
