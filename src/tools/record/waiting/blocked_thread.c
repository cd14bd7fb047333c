#include "tools/record/waiting/blocked_thread.h"

#include <errno.h>

#include "events/host/system_file.h"

/* The fields of a task's stat file, as proc(5) numbers them. */
#define STAT_STATE 3
#define STAT_MEMORY_SIZE 23
#define STAT_CPU 39

/* The second field is the name, which may hold anything. "0" if there is no such field. */
static const char *stat_field(const char *line, unsigned int number)
{
	const char *space = strrchr(line, ')');

	for (unsigned int field = 2; space && field < number; field++)
		space = strchr(space + 1, ' ');
	return space && space[1] ? space + 1 : "0";
}

bool thread_is_blocked(s32 tid, u32 *cpu)
{
	CLEANUP(arena_deinit) struct arena arena = {};
	const char *line =
		system_text(&arena, "/proc/%" PRId32 "/task/%" PRId32 "/stat", tid, tid) ?: "";

	*cpu = strtoul(stat_field(line, STAT_CPU), NULL, 10);
	/* The kernel's own threads have no memory, and nearly all of them wait all the time. */
	return strchr("SDTt", *stat_field(line, STAT_STATE)) &&
	       *stat_field(line, STAT_MEMORY_SIZE) != '0';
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
