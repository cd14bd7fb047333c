#include "tools/record/waiting/blocked_thread.h"

#include <errno.h>

#include "events/host/system_file.h"
#include "store/live_process.h"

static u64 stat_number(const char *line, enum task_stat_field number)
{
	struct text field = task_stat_field(line, number);
	u64 value;

	return text_decimal(&field, &value) ? value : 0;
}

bool thread_is_blocked(s32 tid, u32 *cpu)
{
	CLEANUP(arena_deinit) struct arena arena = {};
	const char *line =
		system_text(&arena, "/proc/%" PRId32 "/task/%" PRId32 "/stat", tid, tid) ?: "";
	struct text state = task_stat_field(line, TASK_STAT_STATE);

	*cpu = stat_number(line, TASK_STAT_CPU);
	/* The kernel's own threads have no memory, and nearly all of them wait all the time. */
	return text_length(state) && strchr("SDTt", *state.at) &&
	       stat_number(line, TASK_STAT_MEMORY_SIZE);
}

/* The file holds a system call's number and arguments, or -1, and then the two registers. */
bool thread_find_resting_place(s32 pid, s32 tid, struct resting_place *place)
{
	CLEANUP(arena_deinit) struct arena arena = {};

	errno = 0;

	const char *line =
		system_text(&arena, "/proc/%" PRId32 "/task/%" PRId32 "/syscall", pid, tid);

	*place = (struct resting_place){};
	for (const char *word = line; word && (word = strstr(word, " 0x")); word++)
		*place = (struct resting_place){ .sp = place->pc, .pc = strtoull(word, NULL, 16) };
	return place->sp && place->pc;
}
