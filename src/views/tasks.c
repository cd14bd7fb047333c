/*
 * The machine of src/state forgets the threads that have ended, and how memory was mapped, so this
 * replays the records by itself.
 */
#include "views/tasks.h"

#include <sys/mman.h>

#include "base/table.h"
#include "formats/perfdata/reader.h"
#include "state/space.h"

#define MAPPING_INDENT 32

struct task {
	s32 pid, tid;
	const char *comm;
	struct task *parent, *leader;
	struct task *first_child, *next_sibling;
	struct space space; /* of a leader */
	size_t number;
};

/* The records lie end to end in a notional file, and a mapping's offset is into that. */
struct placed_mmap {
	u64 position;
	struct mmap_record record;
};

struct tasks {
	VECTOR(struct task *) list;
	struct table by_tid;
	VECTOR(struct placed_mmap) mmaps;
	u64 next_position;
	struct arena arena;
};

static void tasks_deinit(struct tasks *tasks)
{
	vector_for_each(task, &tasks->list)
		space_release(&(*task)->space);
	vector_deinit(&tasks->list);
	table_deinit(&tasks->by_tid);
	vector_deinit(&tasks->mmaps);
	arena_deinit(&tasks->arena);
}

/* NULL when memory runs out. */
static struct task *add_task(struct tasks *tasks, s32 pid, s32 tid)
{
	struct task *leader = pid == tid ? NULL : table_get(&tasks->by_tid, (u32)pid);

	if (pid != tid && !leader && !(leader = add_task(tasks, pid, pid)))
		return NULL;

	struct table_slot *slot = table_insert(&tasks->by_tid, (u32)tid);
	struct task *task = arena_alloc(&tasks->arena, sizeof(*task));

	if (!slot || !task)
		return NULL;
	*task = (struct task){ pid, tid, .leader = leader ?: task, .number = tasks->list.count };
	slot->pointer = task;
	return vector_push(&tasks->list, task) ? task : NULL;
}

static struct task *get_task(struct tasks *tasks, s32 pid, s32 tid)
{
	return table_get(&tasks->by_tid, (u32)tid) ?: add_task(tasks, pid, tid);
}

static struct error *take_comm(struct tasks *tasks, const struct record *record)
{
	struct comm_record comm;

	TRY(comm_record_parse(record, &comm));

	struct task *task = get_task(tasks, comm.pid, comm.tid);

	TRY_ALLOC(task && (task->comm = arena_string(&tasks->arena, comm.comm)));
	if (record->misc & MISC_COMM_EXEC)
		space_release(&task->leader->space);
	return NULL;
}

static struct error *take_fork(struct tasks *tasks, const struct record *record)
{
	struct task_record fork;

	TRY(task_record_parse(record, &fork));

	struct task *parent = get_task(tasks, fork.parent_pid, fork.parent_tid);
	struct task *task = parent ? add_task(tasks, fork.pid, fork.tid) : NULL;

	TRY_ALLOC(task);
	task->parent = parent;
	task->comm = parent->comm;
	/* A tool's record is for a process whose mappings follow. */
	if (task->leader == task && !(record->misc & MISC_FORK_SYNTHESIZED))
		task->space = space_copy(parent->leader->space);
	return NULL;
}

static struct error *take_mmap(struct tasks *tasks, const struct record *record)
{
	struct placed_mmap placed = { .position = tasks->next_position };
	struct mmap_record *mmap = &placed.record;

	TRY(mmap_record_parse(record, mmap));
	if (record_cpu_mode(record) == CPU_MODE_KERNEL ||
	    record_cpu_mode(record) == CPU_MODE_GUEST_KERNEL)
		return NULL;

	struct task *task = get_task(tasks, mmap->pid, mmap->tid);

	TRY_ALLOC(task && (mmap->path = arena_string(&tasks->arena, mmap->path)) &&
		  vector_push(&tasks->mmaps, placed));
	tasks->next_position = add_saturating(tasks->next_position, mmap->length);
	return space_insert(&task->leader->space,
			    (struct mapping){ mmap->start,
					      add_saturating(mmap->start, mmap->length),
					      placed.position });
}

static struct error *replay(struct tasks *tasks, struct recording *recording)
{
	CLEANUP(record_source_close) struct record_source *source = NULL;
	struct record record;

	TRY(reader_open(recording, (struct read_options){ READ_BY_TIME }, &source));
	for (;;) {
		TRY(source->next(source, &record));
		if (!record.data)
			return NULL;
		if (record.type == RECORD_COMM)
			TRY(take_comm(tasks, &record));
		else if (record.type == RECORD_FORK)
			TRY(take_fork(tasks, &record));
		else if (record.type == RECORD_MMAP || record.type == RECORD_MMAP2)
			TRY(take_mmap(tasks, &record));
	}
}

/* The first record is at position 0, so there always is one. */
static const struct mmap_record *record_of(const struct tasks *tasks, const struct mapping *mapping)
{
	const struct placed_mmap *all = tasks->mmaps.items;
	size_t count =
		count_at_most(&all->position, tasks->mmaps.count, sizeof(*all), mapping->offset);

	return &all[count - 1].record;
}

static void print_mappings(const struct tasks *tasks, struct space space, size_t depth,
			   struct buffer *out)
{
	for (const struct mapping *mapping = space_next(space, 0); mapping;
	     mapping = space_next(space, mapping->end)) {
		const struct mmap_record *mmap = record_of(tasks, mapping);

		buffer_repeat(out, ' ', MAPPING_INDENT + depth);
		buffer_printf(out, "%" PRIx64 "-%" PRIx64 " %c%c%c%c %08" PRIx64 " ",
			      mapping->start, mapping->end,
			      mmap->protection & PROT_READ ? 'r' : '-',
			      mmap->protection & PROT_WRITE ? 'w' : '-',
			      mmap->protection & PROT_EXEC ? 'x' : '-',
			      mmap->flags & MAP_SHARED ? 's' : 'p',
			      mmap->page_offset + mapping->start - mmap->start);
		for (size_t i = 0; i < mmap->build_id.size; i++)
			buffer_printf(out, "%02x", mmap->build_id.bytes[i]);
		if (mmap->inode)
			buffer_decimal(out, mmap->inode, 0);
		buffer_char(out, ' ');
		buffer_printable(out, mmap->path);
		buffer_char(out, '\n');
	}
}

static void print_task(const struct task *task, size_t depth, struct buffer *out)
{
	buffer_printf(out, "  %8d %8d %8d |", task->pid, task->tid,
		      task->parent ? task->parent->tid : -1);
	buffer_repeat(out, ' ', depth);
	if (task->comm)
		buffer_printable(out, task->comm);
	else
		buffer_printf(out, ":%d", task->tid);
	buffer_char(out, '\n');
}

static int compare_backwards(const void *left, const void *right)
{
	const struct task *a = *(struct task *const *)left, *b = *(struct task *const *)right;

	return COMPARE(b->tid, a->tid) ?: COMPARE(b->number, a->number);
}

/* A parent is older than its children, so there are no cycles. */
static void print_tree(struct tasks *tasks, struct task *root, bool with_mappings,
		       struct output_stream *stream)
{
	struct buffer *out = &stream->text;
	size_t depth = 0;

	vector_sort(&tasks->list, compare_backwards);
	vector_for_each(task, &tasks->list) {
		struct task *parent = (*task)->parent ?: root;

		if (*task == root)
			continue;
		(*task)->next_sibling = parent->first_child;
		parent->first_child = *task;
	}
	buffer_string(out, "#      pid      tid     ppid  comm\n");
	for (const struct task *task = root; task;) {
		print_task(task, depth, out);
		if (with_mappings)
			print_mappings(tasks, task->leader->space, depth, out);
		output_stream_drain(stream);
		if (task->first_child) {
			task = task->first_child;
			depth++;
			continue;
		}
		for (; task && !task->next_sibling; depth--)
			task = task->parent;
		task = task ? task->next_sibling : NULL;
	}
}

struct error *tasks_print(struct recording *recording, bool with_mappings,
			  struct output_stream *stream)
{
	CLEANUP(tasks_deinit) struct tasks tasks = {};
	struct task *idle = add_task(&tasks, 0, 0);

	TRY_ALLOC(idle);
	idle->comm = "swapper";

	struct error *error = replay(&tasks, recording);

	if (!error || error->code == ERROR_CORRUPT)
		print_tree(&tasks, idle, with_mappings, stream);
	return error;
}
