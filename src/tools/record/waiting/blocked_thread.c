#include "tools/record/waiting/blocked_thread.h"

#include <errno.h>

#include "events/host/system_file.h"

bool thread_is_blocked(s32 tid)
{
	CLEANUP(arena_deinit) struct arena arena = {};
	const char *lines = system_text(&arena, "/proc/%" PRId32 "/status", tid);
	struct text state = system_field(lines, "State");

	/* The kernel's own threads have no memory, and nearly all of them wait all the time. */
	return text_length(state) && strchr("SDTt", *state.at) &&
	       system_field_number(lines, "VmSize");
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
