#include "events/host/process.h"

#include <ctype.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "events/host/system_file.h"

#define PERMISSIONS_LENGTH 4

static struct error *add_numbered(const char *const *names, number_set *numbers)
{
	for (; *names; names++) {
		if (isdigit((unsigned char)**names))
			TRY_ALLOC(number_set_add(numbers, strtoul(*names, NULL, 10)));
	}
	return NULL;
}

bool process_numbers_are_ours(void)
{
	CLEANUP(arena_deinit) struct arena arena = {};
	const char *lines = system_text(&arena, "/proc/self/status");
	/* Our number in each namespace, from that of /proc down to our own. */
	struct text numbers = system_field(lines, "NSpid");

	text_word(&numbers);
	return lines ? !text_length(numbers) : access("/proc/self", F_OK) == 0;
}

struct error *process_list_all(number_set *pids)
{
	CLEANUP(arena_deinit) struct arena arena = {};

	return add_numbered(system_names(&arena, "/proc"), pids);
}

struct error *process_list_threads(s32 pid, number_set *tids)
{
	CLEANUP(arena_deinit) struct arena arena = {};

	return add_numbered(system_names(&arena, "/proc/%" PRId32 "/task", pid), tids);
}

bool task_read_status(s32 tid, struct task_status *status)
{
	CLEANUP(arena_deinit) struct arena arena = {};
	const char *lines = system_text(&arena, "/proc/%" PRId32 "/status", tid);
	struct text name = system_field(lines, "Name"), uids = system_field(lines, "Uid");
	u64 number = 0;

	*status = (struct task_status){
		.pid = system_field_number(lines, "Tgid"),
		.parent_pid = system_field_number(lines, "PPid"),
		.threads = system_field_number(lines, "Threads"),
		.is_zombie = starts_with(system_field(lines, "State").at, "Z"),
	};
	snprintf(status->name, sizeof(status->name), "%.*s", (int)text_length(name), name.at);
	text_word(&uids);
	status->uid = text_decimal(&uids, &number) ? number : UINT32_MAX;
	return status->pid;
}

struct text process_read_maps(s32 pid, struct arena *arena)
{
	const char *lines = system_text(arena, "/proc/%" PRId32 "/maps", pid);
	AUTO_FREE number_set tids = {};

	/* Once the first thread has ended, only the others show the mappings. */
	if (lines && !*lines) {
		error_destroy(process_list_threads(pid, &tids));
		if (tids.count > 1)
			lines = system_text(arena, "/proc/%" PRIu32 "/maps",
					    tids.items[tids.items[0] == (u32)pid]);
	}
	return text_from_string(lines ?: "");
}

static bool hex_pair(struct text *line, char separator, u64 *first, u64 *second)
{
	return text_hex(line, first) && text_length(*line) && *line->at++ == separator &&
	       text_hex(line, second);
}

static bool parse_mapping(struct text line, struct arena *arena, struct mmap_record *mapping)
{
	u64 end, major, minor;

	*mapping = (struct mmap_record){};
	if (!hex_pair(&line, '-', &mapping->start, &end))
		return false;

	struct text permissions = text_word(&line);

	if (text_length(permissions) != PERMISSIONS_LENGTH ||
	    !text_hex(&line, &mapping->page_offset) || !hex_pair(&line, ':', &major, &minor) ||
	    !text_decimal(&line, &mapping->inode))
		return false;
	mapping->length = end - mapping->start;
	mapping->major = major;
	mapping->minor = minor;
	mapping->protection = (permissions.at[0] == 'r' ? PROT_READ : 0) |
			      (permissions.at[1] == 'w' ? PROT_WRITE : 0) |
			      (permissions.at[2] == 'x' ? PROT_EXEC : 0);
	mapping->flags = permissions.at[3] == 's' ? MAP_SHARED : MAP_PRIVATE;
	line = text_trim(line);
	mapping->path =
		text_length(line) ? arena_copy(arena, line.at, text_length(line)) : "//anon";
	if (mapping->path && starts_with(mapping->path, "[anon:"))
		mapping->path = "//anon";
	return mapping->path;
}

bool process_next_mapping(struct text *maps, struct arena *arena, struct mmap_record *mapping)
{
	struct text line;

	while (text_next_line(maps, &line, NULL)) {
		if (parse_mapping(line, arena, mapping))
			return true;
	}
	return false;
}
