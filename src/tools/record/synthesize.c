#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>

#include "base/file.h"
#include "events/describe/bpf_programs.h"
#include "events/describe/kernel_maps.h"
#include "events/host/process.h"
#include "events/host/system_file.h"
#include "tools/record/capture/mapped_file.h"
#include "tools/record/state.h"

struct synthesis {
	struct recorder *recorder;
	struct composer *out;
	bool with_ids;
	/* Most processes map the same libraries: their IDs by device and inode. */
	struct interner inodes;
	VECTOR(struct build_id) ids;
};

static void synthesis_deinit(struct synthesis *synthesis)
{
	interner_deinit(&synthesis->inodes);
	vector_deinit(&synthesis->ids);
}

static struct record_origin origin_of_task(const struct recorder *recorder, s32 pid, s32 tid)
{
	struct record_origin origin = recorder->synthetic;

	origin.id.pid = pid;
	origin.id.tid = tid;
	return origin;
}

static void compose_kernel_mapping(struct recorder *recorder, const struct mmap_record *mapping)
{
	u32 type = recorder->options->sampling.no_build_id_mmap ? RECORD_MMAP : RECORD_MMAP2;

	compose_mmap(&recorder->scratch, type, CPU_MODE_KERNEL, mapping, &recorder->synthetic);
}

struct error *recorder_synthesize_kernel(struct recorder *recorder)
{
	CLEANUP(module_files_deinit) struct module_files files = {};
	CLEANUP(module_list_deinit) struct module_list list = {};
	struct mmap_record mapping;

	if (!recorder->kernel.length)
		return NULL;
	compose_kernel_mapping(recorder, &recorder->kernel);
	kernel_read_modules(&list);
	vector_for_each(module, &list.modules) {
		TRY_ALLOC(kernel_module_mapping(&recorder->host, &files, &list, module, &mapping));
		compose_kernel_mapping(recorder, &mapping);
		TRY(capture_note_mapping(recorder->capture, CPU_MODE_KERNEL, &mapping,
					 &recorder->synthetic));
	}
	if (!recorder->options->sampling.no_bpf_event)
		bpf_programs_compose(&recorder->synthetic, &recorder->scratch);
	return recorder_write_scratch(recorder);
}

static struct error *identify(struct synthesis *synthesis, struct mmap_record *mapping)
{
	const u64 key[] = { mapping->major, mapping->minor, mapping->inode };
	struct mapped_file file;

	if (capture_identify_vdso(synthesis->recorder->capture, mapping) || !mapping->inode)
		return NULL;

	u32 number = interner_add(&synthesis->inodes, key, sizeof(key));

	TRY_ALLOC(number != INTERNER_NONE && vector_extend(&synthesis->ids, (size_t)number + 1));
	if (!synthesis->ids.items[number].size && mapped_file_open(mapping, 0, false, &file)) {
		synthesis->ids.items[number] = file.build_id;
		file_close(&file.fd);
	}
	mapping->build_id = synthesis->ids.items[number];
	return NULL;
}

static struct error *synthesize_mappings(struct synthesis *synthesis, s32 pid)
{
	CLEANUP(arena_deinit) struct arena arena = {};
	struct record_origin origin = origin_of_task(synthesis->recorder, pid, pid);
	struct text maps = process_read_maps(pid, &arena);
	struct mmap_record mapping;

	while (process_next_mapping(&maps, &arena, &mapping)) {
		bool is_code = mapping.protection & PROT_EXEC;

		if (!is_code && !((origin.attr->flags & ATTR_MMAP_DATA) && mapping.protection))
			continue;
		mapping.pid = mapping.tid = pid;
		if (synthesis->with_ids && is_code)
			TRY(identify(synthesis, &mapping));
		compose_mmap(synthesis->out, RECORD_MMAP2,
			     CPU_MODE_USER | (is_code ? 0 : MISC_MMAP_DATA), &mapping, &origin);
		TRY(capture_note_mapping(synthesis->recorder->capture, CPU_MODE_USER, &mapping,
					 &origin));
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
static bool synthesize_thread(struct synthesis *synthesis, s32 pid, s32 tid)
{
	struct record_origin origin = origin_of_task(synthesis->recorder, pid, tid);
	struct task_status status;

	if (!task_read_status(tid, &status))
		return false;

	s32 parent = pid == tid ? status.parent_pid : pid;
	struct task_record birth = { pid, parent, tid, parent, 0 };

	compose_task(synthesis->out, RECORD_FORK, MISC_FORK_SYNTHESIZED, &birth, &origin);
	compose_comm(synthesis->out, 0, &(struct comm_record){ pid, tid, status.name }, &origin);
	if (origin.attr->flags & ATTR_NAMESPACES)
		compose_namespaces(synthesis->out, &origin);
	return true;
}

static struct error *synthesize_process(struct synthesis *synthesis, s32 pid)
{
	AUTO_FREE number_set threads = {};

	if (!synthesize_thread(synthesis, pid, pid))
		return NULL;
	TRY(process_list_threads(pid, &threads));
	vector_for_each(tid, &threads) {
		if ((s32)*tid != pid)
			synthesize_thread(synthesis, pid, *tid);
	}
	if (!(synthesis->recorder->options->omissions & OMIT_MAPPINGS))
		TRY(synthesize_mappings(synthesis, pid));
	return recorder_write_scratch(synthesis->recorder);
}

/* A cgroup's ID is its file handle. `path` starts at the root of the hierarchy. */
static void compose_cgroups(struct recorder *recorder, const char *root, const char *path)
{
	CLEANUP(arena_deinit) struct arena arena = {};
	struct file_handle *handle = arena_alloc(&arena, sizeof(*handle) + sizeof(u64));
	const char *folder = arena_format(&arena, "%s%s/", root, path);
	struct composer *out = &recorder->scratch;
	int mount;

	if (!handle || !folder)
		return;
	handle->handle_bytes = sizeof(u64);
	if (name_to_handle_at(AT_FDCWD, folder, handle, &mount, 0) < 0)
		return;

	size_t begun = compose_begin(out, RECORD_CGROUP, 0);

	buffer_append(&out->out, handle->f_handle, sizeof(u64));
	compose_name(out, *path ? path : "/");
	compose_trailer(out, recorder->synthetic.attr, &recorder->synthetic.id);
	compose_end(out, begun);
	for (const char *const *name = system_names(&arena, "%s", folder); *name; name++) {
		const char *child = arena_format(&arena, "%s/%s", path, *name);

		if (child)
			compose_cgroups(recorder, root, child);
	}
}

static struct error *synthesize_cgroups(struct recorder *recorder)
{
	if (!recorder->options->sampling.cgroups || (recorder->options->omissions & OMIT_CGROUPS))
		return NULL;

	const char *root = host_find_cgroups(&recorder->host);

	if (root)
		compose_cgroups(recorder, root, "");
	return recorder_write_scratch(recorder);
}

/* Until its exec the command is a copy of us, of which only the name matters. */
static struct error *synthesize_held_command(struct recorder *recorder)
{
	s32 pid = recorder->workload.pid;
	struct record_origin origin = origin_of_task(recorder, pid, pid);

	compose_comm(&recorder->scratch, 0, &(struct comm_record){ pid, pid, WORKLOAD_NAME },
		     &origin);
	if (origin.attr->flags & ATTR_NAMESPACES)
		compose_namespaces(&recorder->scratch, &origin);
	return recorder_write_scratch(recorder);
}

struct error *recorder_synthesize_tasks(struct recorder *recorder)
{
	CLEANUP(synthesis_deinit)
	struct synthesis synthesis = {
		.recorder = recorder,
		.out = &recorder->scratch,
		.with_ids = !recorder->options->sampling.no_build_id_mmap,
	};
	struct target *target = &recorder->target;
	AUTO_FREE number_set running = {};
	size_t kept = 0;

	TRY(synthesize_cgroups(recorder));
	if (recorder->options->omissions & OMIT_TASKS)
		return NULL;
	if (target->kind == TARGET_COMMAND && !recorder->workload.started)
		return synthesize_held_command(recorder);
	TRY(process_list_all(&running));
	vector_for_each(pid, &target->processes) {
		if (number_set_has(&running, *pid))
			target->processes.items[kept++] = *pid;
	}
	target->processes.count = kept;
	vector_for_each(pid, target_is_cpus(target) ? &running : &target->processes)
		TRY(synthesize_process(&synthesis, *pid));
	return NULL;
}
