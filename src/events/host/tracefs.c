#include "events/host/tracefs.h"

#include <errno.h>
#include <fnmatch.h>
#include <sys/mount.h>
#include <unistd.h>

#include "base/file.h"
#include "events/host/system_file.h"

#define TRACING_MAGIC "\027\010\104tracing"
#define TRACING_VERSION "0.6"
#define FTRACE_SYSTEM "ftrace"
#define FILE_LIMIT (64 * MIB)

/* 0 if it can be used, or why not. */
static int check_root(struct host *host, const char *root)
{
	const char *events = root ? arena_format(&host->arena, "%s/events", root) : NULL;

	if (!events)
		return ENOENT;
	return access(events, R_OK | X_OK) == 0 ? 0 : errno;
}

/* Mounts tracefs if nobody has, as perf does. */
static struct error *tracefs_locate(struct host *host, const char **root)
{
	const char *usual = arena_format(&host->arena, "%s/kernel/tracing", host->sysfs);

	TRY_ALLOC(*root = usual);

	int problem = check_root(host, usual);

	if (problem == ENOENT) {
		*root = host_find_mount(host, "tracefs", NULL);
		if (!*root && strcmp(host->sysfs, "/sys") == 0 &&
		    mount("nodev", usual, "tracefs", 0, NULL) == 0)
			*root = usual;
		problem = check_root(host, *root);
	}
	if (problem == EACCES)
		return error_create(ERROR_NOT_FOUND,
				    "no permission to read the tracepoints in %s; run as root, or "
				    "`mount -o remount,mode=755 %s`",
				    *root, *root);
	if (problem)
		return error_create(ERROR_NOT_FOUND,
				    "tracepoints need tracefs: `mount -t tracefs nodev %s`", usual);
	return NULL;
}

struct error *tracefs_find(struct host *host, const char *system, const char *name,
			   tracepoints *found)
{
	const char *const *systems, *const *names;
	const char *root;

	TRY(tracefs_locate(host, &root));
	for (systems = system_names(&host->arena, "%s/events", root); *systems; systems++) {
		if (fnmatch(system, *systems, 0) != 0)
			continue;
		names = system_names(&host->arena, "%s/events/%s", root, *systems);
		for (; *names; names++) {
			if (fnmatch(name, *names, 0) != 0)
				continue;

			s64 id = system_number(-1, "%s/events/%s/%s/id", root, *systems, *names);

			if (id >= 0)
				TRY_ALLOC(vector_push(found,
						      (struct tracepoint){ *systems, *names, id }));
		}
	}
	return NULL;
}

static void compose_terminated(struct composer *out, const char *text)
{
	buffer_append(&out->out, text, strlen(text) + 1);
}

/* A file of tracefs after its size, byte for byte. */
static struct error *compose_file(struct composer *out, const char *path)
{
	CLEANUP(buffer_deinit) struct buffer contents = {};

	TRY_ALLOC(path);
	TRY(file_read(path, FILE_LIMIT, &contents));
	compose_u64(out, contents.size);
	buffer_append(&out->out, contents.data, contents.size);
	return NULL;
}

/* Those of ftrace come first, as they have a section of their own. */
static int compare_tracepoints(const void *left, const void *right)
{
	const struct tracepoint *a = left, *b = right;

	return COMPARE(strcmp(a->system, FTRACE_SYSTEM) != 0, strcmp(b->system, FTRACE_SYSTEM) != 0) ?:
		       strcmp(a->system, b->system) ?:
						      COMPARE(a->id, b->id);
}

static void sort_distinct(tracepoints *used)
{
	size_t kept = 0;

	vector_sort(used, compare_tracepoints);
	vector_for_each(tracepoint, used) {
		if (!kept || used->items[kept - 1].id != tracepoint->id)
			used->items[kept++] = *tracepoint;
	}
	used->count = kept;
}

/* Writes the formats of `system` that start at *next, and moves past them. */
static struct error *compose_system(struct host *host, const char *root, const char *system,
				    const tracepoints *used, size_t *next, struct composer *out)
{
	size_t end = *next;

	while (end < used->count && strcmp(used->items[end].system, system) == 0)
		end++;
	compose_u32(out, end - *next);
	for (; *next < end; ++*next)
		TRY(compose_file(out, arena_format(&host->arena, "%s/events/%s/%s/format", root,
						   system, used->items[*next].name)));
	return NULL;
}

static struct error *compose_formats(struct host *host, const char *root, const tracepoints *used,
				     struct composer *out)
{
	size_t next = 0, systems = 0;

	TRY(compose_system(host, root, FTRACE_SYSTEM, used, &next, out));
	for (size_t i = next; i < used->count; i++)
		systems +=
			i == next || strcmp(used->items[i].system, used->items[i - 1].system) != 0;
	compose_u32(out, systems);
	while (next < used->count) {
		compose_terminated(out, used->items[next].system);
		TRY(compose_system(host, root, used->items[next].system, used, &next, out));
	}
	return NULL;
}

struct error *tracefs_describe(struct host *host, tracepoints *used, struct composer *out)
{
	static const char *const headers[] = { "header_page", "header_event" };
	const char *root;

	TRY(tracefs_locate(host, &root));
	buffer_string(&out->out, TRACING_MAGIC);
	compose_terminated(out, TRACING_VERSION);
	buffer_char(&out->out, HOST_BIG_ENDIAN);
	buffer_char(&out->out, arch_is_64bit(host->arch) ? sizeof(u64) : sizeof(long));
	compose_u32(out, host->page_size);
	for (size_t i = 0; i < ARRAY_SIZE(headers); i++) {
		compose_terminated(out, headers[i]);
		TRY(compose_file(out,
				 arena_format(&host->arena, "%s/events/%s", root, headers[i])));
	}
	sort_distinct(used);
	TRY(compose_formats(host, root, used, out));

	const char *strings = system_text(&host->arena, "%s/printk_formats", root) ?: "";

	compose_u32(out, 0); /* kallsyms, which the cache holds */
	compose_u32(out, strlen(strings));
	buffer_string(&out->out, strings);
	compose_u64(out, 0); /* the names of tasks, which RECORD_COMM gives */
	return NULL;
}
