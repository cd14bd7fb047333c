#include "store/live_process.h"

#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/file_status.h"
#include "base/text.h"

#define PROC_FILE_SIZE_MAX (1 * MIB)
#define PROC_PATH_SIZE sizeof("/proc/-2147483648/status")

s64 boot_time(void)
{
	struct timespec now = {}, uptime = {};

	clock_gettime(CLOCK_REALTIME, &now);
	clock_gettime(CLOCK_BOOTTIME, &uptime);
	return timespec_nanoseconds(now) - timespec_nanoseconds(uptime);
}

static bool read_proc(s32 pid, const char *name, struct buffer *contents)
{
	char path[PROC_PATH_SIZE];

	snprintf(path, sizeof(path), "/proc/%" PRId32 "/%s", pid, name);

	struct error *error = file_read(path, PROC_FILE_SIZE_MAX, contents);
	bool succeeded = !error;

	error_destroy(error);
	return succeeded;
}

static u64 last_number(struct text fields, u64 otherwise)
{
	for (u64 number; text_decimal(&fields, &number);)
		otherwise = number;
	return otherwise;
}

static bool read_status(s32 pid, struct live_process *process)
{
	CLEANUP(buffer_deinit) struct buffer contents = {};
	bool has_user = false;

	if (!read_proc(pid, "status", &contents))
		return false;
	for (struct text rest = text_from_file(buffer_bytes(&contents)), line;
	     text_next_line(&rest, &line, NULL);) {
		struct text key = text_word(&line);
		u64 real;

		if (text_equals(key, "NSpid:")) {
			process->inner_pid = last_number(line, pid);
		} else if (text_equals(key, "Uid:") && text_decimal(&line, &real)) {
			process->user = real;
			process->file_user = last_number(line, real);
			has_user = true;
		}
	}
	return has_user;
}

struct text task_stat_field(const char *line, enum task_stat_field number)
{
	/* The second field is the name, which is in parentheses and may hold anything. */
	const char *name_end = strrchr(line, ')');
	struct text rest = text_from_string(name_end ? name_end + 1 : "");

	for (unsigned int field = TASK_STAT_STATE; field < number; field++)
		text_word(&rest);
	return text_word(&rest);
}

static bool read_start(s32 pid, struct live_process *process)
{
	CLEANUP(buffer_deinit) struct buffer contents = {};
	u64 ticks;

	if (!read_proc(pid, "stat", &contents))
		return false;

	struct text field = task_stat_field(buffer_terminate(&contents), TASK_STAT_START_TIME);

	if (!text_decimal(&field, &ticks))
		return false;
	process->started = boot_time() + ticks * (NSEC_PER_SEC / sysconf(_SC_CLK_TCK));
	return true;
}

/* A private /tmp is a mount of its own, so the namespace counts as well as the root. */
static bool differs_from_ours(s32 pid, const char *name)
{
	char path[PROC_PATH_SIZE], own_path[PROC_PATH_SIZE];
	struct stat theirs, ours;

	snprintf(path, sizeof(path), "/proc/%" PRId32 "/%s", pid, name);
	snprintf(own_path, sizeof(own_path), "/proc/self/%s", name);
	return !stat(path, &theirs) && !stat(own_path, &ours) && !is_same_file(&theirs, &ours);
}

bool live_process_trusts_owner(const struct live_process *process, u32 owner)
{
	return owner == 0 || owner == geteuid() || owner == process->user ||
	       owner == process->file_user;
}

bool file_predates_process(const struct stat *status, s64 started)
{
	return (s64)add_saturating(MAX(timespec_nanoseconds(status->st_mtim), 0), CLOCK_SLACK) <
	       started;
}

bool live_process_find(s32 pid, struct live_process *process)
{
	*process = (struct live_process){ .inner_pid = pid };
	if (pid <= 0 || !read_status(pid, process) || !read_start(pid, process))
		return false;
	process->has_other_root =
		differs_from_ours(pid, "ns/mnt") || differs_from_ours(pid, "root");
	return true;
}
