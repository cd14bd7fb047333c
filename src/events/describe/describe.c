#include "events/describe/describe.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "events/describe/bpf_programs.h"
#include "events/describe/kernel_maps.h"
#include "events/host/process.h"
#include "events/host/system_file.h"
#include "events/workload.h"

/* One walk over the running processes. */
struct process_walk {
	const struct description *description;
	struct composer out;
	/* Most processes map the same libraries: their IDs by device and inode. */
	struct interner inodes;
	VECTOR(struct build_id) ids;
};

static void census_deinit(struct process_walk *census)
{
	composer_deinit(&census->out);
	interner_deinit(&census->inodes);
	vector_deinit(&census->ids);
}

static struct record_origin origin_of_task(const struct description *description, s32 pid, s32 tid)
{
	struct record_origin origin = description->origin;

	origin.id.pid = pid;
	origin.id.tid = tid;
	return origin;
}

static void compose_text_feature(struct composer *out, enum feature feature, const char *text)
{
	size_t begun = compose_begin(out, RECORD_FEATURE, 0);

	compose_u64(out, feature);
	compose_string(out, text);
	compose_end(out, begun);
}

void describe_host(const struct host *host, struct composer *out)
{
	compose_text_feature(out, FEATURE_HOSTNAME, host->name);
	compose_text_feature(out, FEATURE_OSRELEASE, host->release);
	compose_text_feature(out, FEATURE_ARCH, host->machine);
}

struct error *describe_kernel(const struct description *description, const struct mmap_record *text)
{
	CLEANUP(module_files_deinit) struct module_files files = {};
	CLEANUP(module_list_deinit) struct module_list list = {};
	CLEANUP(composer_deinit) struct composer out = {};
	const struct record_origin *origin = &description->origin;
	struct mmap_record mapping;

	compose_mmap(&out, RECORD_MMAP2, CPU_MODE_KERNEL, text, origin);
	kernel_read_modules(&list);
	vector_for_each(module, &list.modules) {
		TRY_ALLOC(
			kernel_module_mapping(description->host, &files, &list, module, &mapping));
		compose_mmap(&out, RECORD_MMAP2, CPU_MODE_KERNEL, &mapping, origin);
	}
	if (!(description->options.omissions & OMIT_BPF_PROGRAMS))
		bpf_programs_compose(origin, &out);
	return destination_take(description->destination, &out);
}

static struct error *identify(struct process_walk *census, struct mmap_record *mapping)
{
	const u64 key[] = { mapping->major, mapping->minor, mapping->inode };

	if (!census->description->options.read_build_id || !mapping->inode)
		return NULL;

	u32 number = interner_add(&census->inodes, key, sizeof(key));

	TRY_ALLOC(number != INTERNER_NONE && vector_extend(&census->ids, (size_t)number + 1));
	if (!census->ids.items[number].size)
		census->ids.items[number] = census->description->options.read_build_id(mapping);
	mapping->build_id = census->ids.items[number];
	return NULL;
}

static struct error *compose_mappings(struct process_walk *census, s32 pid)
{
	CLEANUP(arena_deinit) struct arena arena = {};
	struct record_origin origin = origin_of_task(census->description, pid, pid);
	struct text maps = process_read_maps(pid, &arena);
	struct mmap_record mapping;

	while (process_next_mapping(&maps, &arena, &mapping)) {
		bool is_code = mapping.protection & PROT_EXEC;

		if (!is_code && !((origin.attr->flags & ATTR_MMAP_DATA) && mapping.protection))
			continue;
		mapping.pid = mapping.tid = pid;
		if (is_code)
			TRY(identify(census, &mapping));
		compose_mmap(&census->out, RECORD_MMAP2,
			     CPU_MODE_USER | (is_code ? 0 : MISC_MMAP_DATA), &mapping, &origin);
	}
	return NULL;
}

static void compose_namespaces(struct composer *out, const struct record_origin *origin)
{
	static const char *const kinds[] = { "net", "uts", "ipc", "pid", "user", "mnt", "cgroup" };
	size_t begun = compose_begin(out, RECORD_NAMESPACES, 0);

	compose_u32(out, origin->id.pid);
	compose_u32(out, origin->id.tid);
	compose_u64(out, ARRAY_SIZE(kinds));
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		char path[sizeof("/proc/2147483647/ns/cgroup")];
		struct stat status;

		snprintf(path, sizeof(path), "/proc/%" PRId32 "/ns/%s", origin->id.tid, kinds[i]);
		if (stat(path, &status) < 0)
			status = (struct stat){};
		compose_u64(out, status.st_dev);
		compose_u64(out, status.st_ino);
	}
	compose_trailer(out, origin->attr, &origin->id);
	compose_end(out, begun);
}

/* False if it has ended. */
static bool compose_thread(struct process_walk *census, s32 pid, s32 tid)
{
	struct record_origin origin = origin_of_task(census->description, pid, tid);
	struct task_status status;

	if (!task_read_status(tid, &status))
		return false;

	s32 parent = pid == tid ? status.parent_pid : pid;
	struct task_record birth = { pid, parent, tid, parent, 0 };

	compose_task(&census->out, RECORD_FORK, MISC_FORK_SYNTHESIZED, &birth, &origin);
	compose_comm(&census->out, 0, &(struct comm_record){ pid, tid, status.name }, &origin);
	if (origin.attr->flags & ATTR_NAMESPACES)
		compose_namespaces(&census->out, &origin);
	return true;
}

static struct error *describe_process(struct process_walk *census, s32 pid)
{
	AUTO_FREE number_set threads = {};

	if (!compose_thread(census, pid, pid))
		return NULL;
	TRY(process_list_threads(pid, &threads));
	vector_for_each(tid, &threads) {
		if ((s32)*tid != pid)
			compose_thread(census, pid, *tid);
	}
	if (!(census->description->options.omissions & OMIT_MAPPINGS))
		TRY(compose_mappings(census, pid));
	return destination_take(census->description->destination, &census->out);
}

/* A cgroup's ID is its file handle. `path` starts at the root of the hierarchy. */
static void compose_cgroups(struct composer *out, const struct record_origin *origin,
			    const char *root, const char *path)
{
	CLEANUP(arena_deinit) struct arena arena = {};
	struct file_handle *handle = arena_alloc(&arena, sizeof(*handle) + sizeof(u64));
	const char *folder = arena_format(&arena, "%s%s/", root, path);
	int mount;

	if (!handle || !folder)
		return;
	handle->handle_bytes = sizeof(u64);
	if (name_to_handle_at(AT_FDCWD, folder, handle, &mount, 0) < 0)
		return;

	size_t begun = compose_begin(out, RECORD_CGROUP, 0);

	buffer_append(&out->out, handle->f_handle, sizeof(u64));
	compose_name(out, *path ? path : "/");
	compose_trailer(out, origin->attr, &origin->id);
	compose_end(out, begun);
	for (const char *const *name = system_names(&arena, "%s", folder); *name; name++) {
		const char *child = arena_format(&arena, "%s/%s", path, *name);

		if (child)
			compose_cgroups(out, origin, root, child);
	}
}

struct error *describe_cgroups(const struct description *description)
{
	CLEANUP(composer_deinit) struct composer out = {};

	if (!(description->origin.attr->flags & ATTR_CGROUP) ||
	    (description->options.omissions & OMIT_CGROUPS))
		return NULL;

	const char *root = host_find_cgroups(description->host);

	if (root)
		compose_cgroups(&out, &description->origin, root, "");
	return destination_take(description->destination, &out);
}

struct error *describe_held_command(const struct description *description, s32 pid)
{
	CLEANUP(composer_deinit) struct composer out = {};
	struct record_origin origin = origin_of_task(description, pid, pid);

	if (description->options.omissions & OMIT_TASKS)
		return NULL;
	compose_comm(&out, 0, &(struct comm_record){ pid, pid, WORKLOAD_NAME }, &origin);
	if (origin.attr->flags & ATTR_NAMESPACES)
		compose_namespaces(&out, &origin);
	return destination_take(description->destination, &out);
}

struct error *describe_processes(const struct description *description, const number_set *pids)
{
	CLEANUP(census_deinit) struct process_walk census = { .description = description };

	if (description->options.omissions & OMIT_TASKS)
		return NULL;
	vector_for_each(pid, pids)
		TRY(describe_process(&census, *pid));
	return NULL;
}
