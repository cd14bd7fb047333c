#include "state/threads.h"

/* Exited threads are kept this long, and within these numbers. */
#define EXITED_GRACE_NS (5 * NSEC_PER_SEC)
#define FEWEST_EXITED_KEPT 256
#define MOST_EXITED_KEPT 4096

static void destroy_thread(struct threads *threads, struct thread *thread)
{
	struct process *process = thread->process;

	free(thread);
	if (--process->threads)
		return;
	if (table_get(&threads->processes_by_pid, (u32)process->pid) == process)
		table_remove(&threads->processes_by_pid, (u32)process->pid);
	process_destroy(process);
}

static struct process *start_process(struct threads *threads, s32 pid, u64 time)
{
	struct table_slot *slot = table_insert(&threads->processes_by_pid, (u32)pid);
	struct process *process = slot ? process_create(pid, time) : NULL;

	if (process)
		slot->pointer = process;
	return process;
}

struct error *threads_start(struct threads *threads, s32 pid, s32 tid, struct process *process,
			    u64 time, struct thread **thread)
{
	AUTO_FREE struct thread *started = malloc(sizeof(*started));
	struct table_slot *slot = table_insert(&threads->by_tid, (u32)tid);

	TRY_ALLOC(started && slot);
	if (!process)
		TRY_ALLOC(process = start_process(threads, pid, time));
	process->threads++;
	*started = (struct thread){ .tid = tid, .process = process };
	if (slot->pointer)
		destroy_thread(threads, slot->pointer);
	slot->pointer = *thread = TAKE(started);
	return NULL;
}

struct error *threads_get(struct threads *threads, s32 pid, s32 tid, struct thread **thread)
{
	const struct thread *known = *thread = threads_find(threads, tid);

	/* Old kernels give a dying thread the idle task's tid, which must not replace that task. */
	if (likely(known && (known->process->pid == pid || pid == -1 || tid == 0)))
		return NULL;

	/* A thread that was seen without its pid is still the same thread. */
	const char *comm = known && known->process->pid == -1 ? known->comm : NULL;

	TRY(threads_start(threads, pid, tid, table_get(&threads->processes_by_pid, (u32)pid), 0,
			  thread));
	(*thread)->comm = comm;
	return NULL;
}

static bool oldest_has_expired(const struct threads *threads, u64 now)
{
	size_t kept = threads->exited.count - threads->first_exited;

	return kept > MOST_EXITED_KEPT ||
	       (kept > FEWEST_EXITED_KEPT &&
		add_saturating(threads->exited.items[threads->first_exited].time, EXITED_GRACE_NS) <
			now);
}

static void forget_oldest(struct threads *threads)
{
	struct exited_thread oldest = threads->exited.items[threads->first_exited++];
	struct thread *thread = threads_find(threads, oldest.tid);

	if (thread && thread->exit_number == oldest.number) {
		table_remove(&threads->by_tid, (u32)oldest.tid);
		destroy_thread(threads, thread);
	}
	if (threads->first_exited == MOST_EXITED_KEPT) {
		threads->exited.count -= threads->first_exited;
		memmove(threads->exited.items, threads->exited.items + threads->first_exited,
			threads->exited.count * sizeof(oldest));
		threads->first_exited = 0;
	}
}

struct error *threads_note_exit(struct threads *threads, s32 tid, u64 time)
{
	struct thread *thread = threads_find(threads, tid);

	if (!thread)
		return NULL;
	thread->exit_number = ++threads->exits;
	TRY_ALLOC(
		vector_push(&threads->exited, (struct exited_thread){ tid, threads->exits, time }));
	while (oldest_has_expired(threads, time))
		forget_oldest(threads);
	return NULL;
}

void threads_deinit(struct threads *threads)
{
	table_for_each(slot, &threads->by_tid) {
		if (slot->pointer)
			destroy_thread(threads, slot->pointer);
	}
	table_deinit(&threads->by_tid);
	table_deinit(&threads->processes_by_pid);
	vector_deinit(&threads->exited);
}
