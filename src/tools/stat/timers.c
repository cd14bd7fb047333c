#include "tools/stat/timers.h"

#include <unistd.h>

#include "events/host/system_file.h"
#include "store/live_process.h"

static u64 next_time(struct text *fields)
{
	u64 ticks = 0;

	return text_decimal(fields, &ticks) ? ticks * (NSEC_PER_SEC / sysconf(_SC_CLK_TCK)) : 0;
}

static void add_cpus(const number_set *cpus, u64 *timers, struct arena *arena)
{
	struct text rest = text_from_string(system_text(arena, "/proc/stat") ?: ""), line;

	while (text_next_line(&rest, &line, NULL) && starts_with(line.at, "cpu")) {
		struct text name = text_word(&line);
		u64 cpu;

		name.at += strlen("cpu");
		if (!text_decimal(&name, &cpu) || !number_set_has(cpus, cpu))
			continue;
		timers[TIMER_USER] += next_time(&line);
		timers[TIMER_USER] += next_time(&line); /* at a lowered priority */
		timers[TIMER_SYSTEM] += next_time(&line);
	}
}

/* Gives the task's parent, or 0 if the task is gone. */
static u32 parse_task(const char *status, bool with_children, u64 *times)
{
	struct text field = task_stat_field(status ?: "", TASK_STAT_PARENT);
	u64 parent = 0;

	if (!text_decimal(&field, &parent))
		return 0;
	for (int i = 0; i < (with_children ? 4 : 2); i++) {
		field = task_stat_field(status, TASK_STAT_USER_TIME + i);
		times[i % 2 ? TIMER_SYSTEM : TIMER_USER] += next_time(&field);
	}
	return parent;
}

static struct error *add_task(const struct target *target, u32 id, struct table *last_seen,
			      u64 *timers)
{
	CLEANUP(arena_deinit) struct arena arena = {};
	bool whole = target->has_whole_processes;
	const char *status =
		whole ? system_text(&arena, "/proc/%" PRIu32 "/stat", id) :
			system_text(&arena, "/proc/%" PRIu32 "/task/%" PRIu32 "/stat", id, id);
	u64 times[TIMER_COUNT] = {};
	u32 parent = parse_task(status, whole, times);
	/* A parent takes over the times of a child that ends. */
	bool has_heir = whole && number_set_has(&target->processes, parent);

	for (size_t timer = TIMER_USER; timer <= TIMER_SYSTEM; timer++) {
		struct table_slot *slot = table_insert(last_seen, (u64)id * TIMER_COUNT + timer);

		TRY_ALLOC(slot);

		u64 time = MAX(slot->number, times[timer]);

		timers[timer] += time;
		slot->number = has_heir ? 0 : time;
	}
	return NULL;
}

struct error *timers_read(const struct target *target, struct table *last_seen,
			  u64 timers[TIMER_COUNT])
{
	CLEANUP(arena_deinit) struct arena arena = {};

	timers[TIMER_USER] = timers[TIMER_SYSTEM] = 0;
	if (target_is_cpus(target)) {
		add_cpus(&target->cpus, timers, &arena);
		return NULL;
	}
	vector_for_each(id, target->has_whole_processes ? &target->processes : &target->threads)
		TRY(add_task(target, *id, last_seen, timers));
	return NULL;
}
