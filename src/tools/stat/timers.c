#include "tools/stat/timers.h"

#include <unistd.h>

#include "events/host/system_file.h"

/* In a task's stat file, between its name and its user time. */
#define FIELDS_BEFORE_TIMES 11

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

static void add_task(const char *status, bool with_children, u64 *timers)
{
	const char *name_end = status ? strrchr(status, ')') : NULL;
	struct text fields = text_from_string(name_end ? name_end + 1 : "");

	for (size_t i = 0; i < FIELDS_BEFORE_TIMES; i++)
		text_word(&fields);
	for (int pair = 0; pair <= with_children; pair++) {
		timers[TIMER_USER] += next_time(&fields);
		timers[TIMER_SYSTEM] += next_time(&fields);
	}
}

void timers_read(const struct target *target, u64 timers[TIMER_COUNT])
{
	CLEANUP(arena_deinit) struct arena arena = {};

	timers[TIMER_USER] = timers[TIMER_SYSTEM] = 0;
	if (target_is_cpus(target)) {
		add_cpus(&target->cpus, timers, &arena);
	} else if (target->has_whole_processes) {
		vector_for_each(pid, &target->processes)
			add_task(system_text(&arena, "/proc/%" PRIu32 "/stat", *pid), true, timers);
	} else {
		vector_for_each(tid, &target->threads)
			add_task(system_text(&arena, "/proc/%" PRIu32 "/task/%" PRIu32 "/stat",
					     *tid, *tid),
				 false, timers);
	}
}
