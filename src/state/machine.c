#include "state/machine.h"

#include <stdio.h>

#include "state/threads.h"

/* The version of every address space in which nothing was ever mapped. */
#define EMPTY_VERSION 1
#define FORK_SIZE_WITHOUT_TIME 24

struct kernel {
	struct kernel_layout layout;
	u64 version;
};

struct machine {
	struct catalog *catalog;
	struct interner *comms;
	struct threads threads;
	struct kernel host, guest;
	u64 clock; /* hands out the versions */
	u64 scene_serials, scenes_made;
};

static struct error *start(struct machine *machine)
{
	struct thread *idle;

	machine->clock = EMPTY_VERSION;
	machine->host.version = ++machine->clock;
	machine->guest.version = ++machine->clock;
	TRY(kernel_layout_init(&machine->host.layout, machine->catalog, false));
	TRY(kernel_layout_init(&machine->guest.layout, machine->catalog, true));
	TRY(threads_get(&machine->threads, 0, 0, &idle));
	idle->comm = "swapper";
	return NULL;
}

struct error *machine_create(struct catalog *catalog, struct interner *comms,
			     struct machine **machine)
{
	struct machine *created = malloc(sizeof(*created));

	TRY_ALLOC(created);
	*created = (struct machine){ .catalog = catalog, .comms = comms };

	struct error *error = start(created);

	if (error)
		machine_destroy(created);
	else
		*machine = created;
	return error;
}

void machine_destroy(struct machine *machine)
{
	if (!machine)
		return;
	threads_deinit(&machine->threads);
	kernel_layout_release(&machine->host.layout);
	kernel_layout_release(&machine->guest.layout);
	free(machine);
}

static void touch(struct machine *machine, struct process *process)
{
	process->version = ++machine->clock;
}

static struct error *apply_to_kernel(struct machine *machine, const struct record *record)
{
	struct kernel *kernel =
		record_cpu_mode(record) == CPU_MODE_GUEST_KERNEL ? &machine->guest : &machine->host;

	kernel->version = ++machine->clock;
	return kernel_layout_apply(&kernel->layout, machine->catalog, record);
}

static struct error *apply_mmap(struct machine *machine, const struct record *record)
{
	enum cpu_mode mode = record_cpu_mode(record);
	struct mmap_record mmap;
	struct thread *thread;

	if (mode == CPU_MODE_KERNEL || mode == CPU_MODE_GUEST_KERNEL)
		return apply_to_kernel(machine, record);
	if (mode == CPU_MODE_GUEST_USER)
		return NULL;
	TRY(mmap_record_parse(record, &mmap));
	TRY(threads_get(&machine->threads, mmap.pid, mmap.tid, &thread));
	touch(machine, thread->process);
	return process_map(thread->process, machine->catalog, &mmap, record->time);
}

static struct error *apply_comm(struct machine *machine, const struct record *record)
{
	struct comm_record comm;
	struct thread *thread;

	TRY(comm_record_parse(record, &comm));
	TRY(threads_get(&machine->threads, comm.pid, comm.tid, &thread));
	TRY_ALLOC(thread->comm = interner_string(machine->comms, comm.comm));
	/* When another thread calls exec, it takes the tid of the leader, which has just exited. */
	thread->exit_number = 0;
	/* Without a time, the new image's mappings may have been stored before this record. */
	if ((record->misc & MISC_COMM_EXEC) && record->time) {
		process_exec(thread->process, record->time);
		touch(machine, thread->process);
	}
	return NULL;
}

static struct error *apply_fork(struct machine *machine, const struct record *record)
{
	struct threads *threads = &machine->threads;
	struct thread *parent, *child;
	struct task_record fork;

	TRY(task_record_parse(record, &fork));
	if (fork.tid == fork.parent_tid)
		return NULL;
	TRY(threads_get(threads, fork.parent_pid, fork.parent_tid, &parent));

	/* Tools describe running tasks by forks. Before perf 4.20 only the time shows it. */
	if ((record->misc & MISC_FORK_SYNTHESIZED) ||
	    (!fork.time && record->size > FORK_SIZE_WITHOUT_TIME)) {
		TRY(threads_get(threads, fork.pid, fork.tid, &child));
		if (!child->comm)
			child->comm = parent->comm;
		return NULL;
	}

	struct process *shared = fork.pid == fork.parent_pid ? parent->process : NULL;

	TRY(threads_start(threads, fork.pid, fork.tid, shared, record->time, &child));
	child->comm = parent->comm;
	if (shared)
		return NULL;
	touch(machine, child->process);
	return process_inherit(child->process, parent->process);
}

static struct error *apply_exit(struct machine *machine, const struct record *record)
{
	struct task_record exit;

	TRY(task_record_parse(record, &exit));
	return threads_note_exit(&machine->threads, exit.tid, exit.time);
}

static struct error *apply_build_id(struct machine *machine, const struct record *record)
{
	struct build_id_record entry;

	/* A seekable recording's IDs were all known from the start. */
	if (machine->catalog->recording->seekable)
		return NULL;
	TRY(build_id_record_parse(record, &entry));
	table_for_each(slot, &machine->threads.processes_by_pid) {
		touch(machine, slot->pointer);
		TRY(process_adopt_build_id(slot->pointer, &entry));
	}
	return NULL;
}

struct error *machine_apply(struct machine *machine, const struct record *record)
{
	switch (record->type) {
	case RECORD_MMAP:
	case RECORD_MMAP2:
		return apply_mmap(machine, record);
	case RECORD_COMM:
		return apply_comm(machine, record);
	case RECORD_FORK:
		return apply_fork(machine, record);
	case RECORD_EXIT:
		return apply_exit(machine, record);
	case RECORD_KSYMBOL:
	case RECORD_TEXT_POKE:
		return apply_to_kernel(machine, record);
	case RECORD_BUILD_ID:
		return apply_build_id(machine, record);
	default:
		return NULL;
	}
}

static const char *placeholder_comm(struct machine *machine, s32 tid)
{
	char text[sizeof(":-2147483648")];

	snprintf(text, sizeof(text), ":%" PRId32, tid);
	return interner_string(machine->comms, text);
}

static u64 user_version(const struct process *process)
{
	return MAX(process->version, EMPTY_VERSION);
}

static struct error *capture(struct machine *machine, struct thread *thread, struct scenes *scenes)
{
	const struct process *process = thread->process;
	struct scene *scene = arena_reserve(&scenes->arena, sizeof(*scene));
	const char *comm = thread->comm ? thread->comm : placeholder_comm(machine, thread->tid);

	TRY_ALLOC(scene && comm && vector_push(&scenes->list, scene));
	*scene = (struct scene){
		.number = ++machine->scenes_made,
		.pid = process->pid,
		.tid = thread->tid,
		.comm = comm,
		.comm_recorded = thread->comm,
		.jit = space_copy(process->jit.code),
		.user = space_copy(process->user),
		.before_exec = space_copy(process->before_exec),
		.inherited_code = jit_process_inherited_code(&process->jit),
		.kernel = kernel_layout_copy(&machine->host.layout),
		.guest_kernel = kernel_layout_copy(&machine->guest.layout),
	};
	for (size_t mode = 0; mode < CPU_MODE_COUNT; mode++)
		scene->versions[mode] = EMPTY_VERSION;
	scene->versions[CPU_MODE_USER] = user_version(process);
	scene->versions[CPU_MODE_KERNEL] = machine->host.version;
	scene->versions[CPU_MODE_GUEST_KERNEL] = machine->guest.version;

	if (!scenes->serial)
		scenes->serial = ++machine->scene_serials;
	thread->scene = scene;
	thread->scene_serial = scenes->serial;
	return NULL;
}

static bool has_present_scene(const struct machine *machine, const struct thread *thread,
			      const struct scenes *scenes)
{
	const struct scene *scene = thread->scene;

	return scene && thread->scene_serial == scenes->serial &&
	       scene->versions[CPU_MODE_USER] == user_version(thread->process) &&
	       scene->versions[CPU_MODE_KERNEL] == machine->host.version &&
	       scene->versions[CPU_MODE_GUEST_KERNEL] == machine->guest.version &&
	       thread->comm == (scene->comm_recorded ? scene->comm : NULL);
}

static bool jit_changes_by(const struct process *process, u64 time)
{
	return process->jit.next_change && process->jit.next_change <= time;
}

struct error *machine_is_steady(struct machine *machine, s32 pid, s32 tid, u64 time, bool *steady)
{
	struct thread *thread;

	TRY(threads_get(&machine->threads, pid, tid, &thread));
	*steady = !thread->process->before_exec.root && !jit_changes_by(thread->process, time);
	return NULL;
}

struct error *machine_scene(struct machine *machine, s32 pid, s32 tid, enum cpu_mode mode, u64 time,
			    struct scenes *scenes, const struct scene **scene)
{
	struct thread *thread;

	TRY(threads_get(&machine->threads, pid, tid, &thread));

	struct process *process = thread->process;

	if (unlikely(process->before_exec.root && mode == CPU_MODE_USER)) {
		space_release(&process->before_exec);
		touch(machine, process);
	}
	if (unlikely(jit_changes_by(process, time))) {
		touch(machine, process);
		TRY(jit_process_advance(&process->jit, time));
	}
	if (!has_present_scene(machine, thread, scenes))
		TRY(capture(machine, thread, scenes));
	*scene = thread->scene;
	return NULL;
}

void scenes_clear(struct scenes *scenes)
{
	vector_for_each(scene, &scenes->list)
		scene_release(*scene);
	scenes->list.count = 0;
	scenes->serial = 0;
	arena_clear(&scenes->arena);
}

void scenes_deinit(struct scenes *scenes)
{
	scenes_clear(scenes);
	vector_deinit(&scenes->list);
	arena_deinit(&scenes->arena);
}
