#include "state/jit.h"

#include <sys/mman.h>

#include "base/local_id.h"
#include "symbols/jit/dump_clock.h"
#include "symbols/jit/dump_object.h"
#include "symbols/jit/perf_map.h"

/* A process has one dump for each runtime in it. */
#define DUMPS_MAX 16
/* A value for `next_change` that any sample's time reaches. */
#define AT_ONCE 1

/* How far a process has come in one dump. */
struct jit_replay {
	struct object *object;
	u64 mapped;
	const struct jitdump *dump; /* NULL until the first sample needs it */
	struct dump_clock clock;
	size_t next; /* of its events */
	s32 writer;  /* whose events count */
};

static void tell_map_of_damage(const struct jit_process *process)
{
	vector_for_each(replay, &process->replays) {
		if (process->map && replay->dump && replay->dump->skipped)
			perf_map_note_damaged_dump(process->map);
	}
}

static struct error *find_map(struct jit_process *process, struct catalog *catalog,
			      struct build_id label)
{
	const struct perf_map_owner owner = { process->pid, process->born, label,
					      process->parent_map };

	TRY(perf_map_get(catalog, &owner, &process->map));
	tell_map_of_damage(process);
	return NULL;
}

/* Switches the process, and all its anonymous code, to the perf map with this label. */
static struct error *adopt_map(struct jit_process *process, struct catalog *catalog,
			       struct build_id label, struct space *user)
{
	const struct object *former = process->map;
	struct mapping mapping = {};

	TRY(find_map(process, catalog, label));
	/* In a forked child, jit_process_inherited_code() stands for the mappings of other maps. */
	if (!former || former == process->map || process->parent_map)
		return NULL;
	for (const struct mapping *next; (next = space_next(*user, mapping.end));) {
		mapping = *next;
		if (mapping.object != former)
			continue;
		mapping.object = process->map;
		TRY(space_insert(user, mapping));
	}
	return NULL;
}

struct error *jit_process_map_anonymous(struct jit_process *process, struct catalog *catalog,
					const struct mmap_record *mmap, struct space *user,
					struct mapping *mapping)
{
	process->lowest = process->map ? MIN(process->lowest, mapping->start) : mapping->start;
	process->highest = MAX(process->highest, mapping->end);
	if (local_id_kind(&mmap->build_id) == LOCAL_ID_LABEL)
		TRY(adopt_map(process, catalog, mmap->build_id, user));
	else if (!process->map)
		TRY(find_map(process, catalog, (struct build_id){}));
	mapping->offset = mapping->start;
	mapping->object = process->map;
	return NULL;
}

static struct error *apply_event(struct jit_process *process, const struct jit_replay *replay,
				 const struct jit_event *event)
{
	const struct jit_code *code = &replay->dump->codes.items[event->code];
	const struct mapping *old =
		event->old_address ? space_find(process->code, event->old_address) : NULL;

	if (old && old->object == replay->object && old->offset == code->offset)
		TRY(space_remove(&process->code, old->start, old->end));
	return space_insert(&process->code,
			    (struct mapping){ event->address,
					      add_saturating(event->address, code->size),
					      code->offset, replay->object });
}

/* Gives every address the first code that it ever held. */
static struct error *load_in_advance(struct jit_process *process, const struct jit_replay *replay)
{
	for (size_t i = replay->dump->events.count; i--;) {
		struct jit_event event = replay->dump->events.items[i];

		event.old_address = 0;
		TRY(apply_event(process, replay, &event));
	}
	return NULL;
}

static struct error *start_replay(struct jit_process *process, struct jit_replay *replay)
{
	replay->dump = dump_object_contents(replay->object);
	tell_map_of_damage(process);
	if (!replay->dump->events.count)
		return NULL;
	replay->writer = replay->dump->events.items[0].pid;
	replay->clock =
		dump_clock_for(replay->object->catalog->recording, replay->dump, replay->mapped);
	if (replay->clock.is_exact)
		return NULL;
	dump_object_doubt_times(replay->object);
	return load_in_advance(process, replay);
}

static struct error *advance_replay(struct jit_process *process, struct jit_replay *replay,
				    u64 time)
{
	if (!replay->dump)
		TRY(start_replay(process, replay));
	for (; replay->next < replay->dump->events.count; replay->next++) {
		struct jit_event event = replay->dump->events.items[replay->next];
		u64 due = dump_clock_time(&replay->clock, event.time);

		if (due > time) {
			if (!process->next_change || due < process->next_change)
				process->next_change = due;
			break;
		}
		/* By an estimated time, the code may well still be at its old place. */
		if (!replay->clock.is_exact)
			event.old_address = 0;
		if (event.pid == replay->writer)
			TRY(apply_event(process, replay, &event));
	}
	return NULL;
}

struct error *jit_process_advance(struct jit_process *process, u64 time)
{
	process->next_change = 0;
	vector_for_each(replay, &process->replays)
		TRY(advance_replay(process, replay, time));
	return NULL;
}

static struct error *add_dump(struct jit_process *process, struct catalog *catalog,
			      const struct mmap_record *mmap, u64 time)
{
	struct jit_replay added = { .mapped = time }, *same = NULL;

	vector_for_each(replay, &process->replays) {
		if (strcmp(replay->object->identity.path, mmap->path) == 0)
			same = replay;
	}
	/* Our recorder repeats the mapping, with the label of the copy that it keeps. */
	if (same ? !mmap->build_id.size : process->replays.count == DUMPS_MAX)
		return NULL;
	TRY(dump_object_get(catalog, mmap, process->born, &added.object));
	if (same)
		*same = added;
	else
		TRY_ALLOC(vector_push(&process->replays, added));
	process->next_change = AT_ONCE;
	/* Samples without a time would never reach even that. */
	if (!event_has(catalog->recording->events.list.items[0], SAMPLE_TIME))
		return jit_process_advance(process, 0);
	return NULL;
}

struct error *jit_process_note_file(struct jit_process *process, struct catalog *catalog,
				    const struct mmap_record *mmap, const struct mapping *mapping,
				    u64 time)
{
	if (!process->program && mmap->protection & PROT_EXEC)
		process->program = mapping->object;
	if (jitdump_is_path(mmap->path))
		return add_dump(process, catalog, mmap, time);

	bool is_jitted = is_jitted_file(mmap->path);

	/* Runtimes keep code in memory files too, and each change of protection maps those anew. */
	if ((!is_jitted && !process->code.root && !process->replays.count) ||
	    !(is_jitted || mmap->protection & PROT_EXEC) || starts_with(mmap->path, "/memfd:"))
		return NULL;
	if (process->next_change && process->next_change <= time)
		TRY(jit_process_advance(process, time));
	/* In this layer, no later mapping of the anonymous memory around it can hide it. */
	if (is_jitted)
		return space_insert(&process->code, *mapping);
	return space_remove(&process->code, mapping->start, mapping->end);
}

static struct error *inherit_dumps(struct jit_process *child, const struct jit_process *parent)
{
	size_t kept = 0;

	child->code = space_copy(parent->code);
	vector_for_each(replay, &parent->replays)
		TRY_ALLOC(vector_push(&child->replays, *replay));
	TRY(jit_process_advance(child, child->born));
	/* From here on, only what the child itself adds to the open file is its own. */
	vector_for_each(replay, &child->replays) {
		replay->writer = child->pid;
		if (replay->dump->has_several_writers)
			child->replays.items[kept++] = *replay;
	}
	child->replays.count = kept;
	return NULL;
}

struct error *jit_process_inherit(struct jit_process *child, const struct jit_process *parent)
{
	child->program = parent->program;
	TRY(inherit_dumps(child, parent));
	if (!parent->map)
		return NULL;
	child->map = child->parent_map = parent->map;
	child->lowest = parent->lowest;
	child->highest = parent->highest;
	return find_map(child, parent->map->catalog, (struct build_id){});
}

void jit_process_deinit(struct jit_process *process)
{
	space_release(&process->code);
	vector_deinit(&process->replays);
}
