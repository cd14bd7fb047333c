#include "state/process.h"

#include <sys/mman.h>

#include "state/moved_text.h"
#include "symbols/embedded.h"
#include "symbols/file_object.h"

struct process *process_create(s32 pid, u64 born)
{
	struct process *process = malloc(sizeof(*process));

	if (process)
		*process = (struct process){ .pid = pid, .jit = { .pid = pid, .born = born } };
	return process;
}

void process_destroy(struct process *process)
{
	if (!process)
		return;
	space_release(&process->user);
	space_release(&process->before_exec);
	jit_process_deinit(&process->jit);
	free(process);
}

struct error *process_inherit(struct process *child, const struct process *parent)
{
	child->user = space_copy(parent->user);
	return jit_process_inherit(&child->jit, &parent->jit);
}

void process_exec(struct process *process, u64 time)
{
	/* Two events may each report the same exec. */
	if (process->user.root) {
		space_release(&process->before_exec);
		process->before_exec.root = TAKE(process->user.root);
	}
	jit_process_deinit(&process->jit);
	process->jit = (struct jit_process){ .pid = process->pid, .born = time };
}

bool mapping_has_no_file(const char *path)
{
	static const char *const prefixes[] = { "//anon",	  "/dev/zero",
						"/anon_hugepage", "[heap]",
						"[stack",	  "/SYSV",
						"[anon:",	  "/memfd:doublemapper" };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
		if (starts_with(path, prefixes[i]))
			return true;
	}
	return false;
}

static struct object_identity identify(const struct catalog *catalog,
				       const struct mmap_record *mmap)
{
	struct object_identity identity = {
		.kind = strcmp(mmap->path, "[vdso]") == 0 ? OBJECT_VDSO : OBJECT_FILE,
		.path = mmap->path,
		.build_id = mmap->build_id,
	};

	if (identity.build_id.size)
		return identity;

	const struct build_id *listed = recording_build_id(catalog->recording, mmap->path, false);

	if (listed)
		identity.build_id = *listed;
	identity.major = mmap->major;
	identity.minor = mmap->minor;
	identity.inode = mmap->inode;
	identity.generation = mmap->generation;
	return identity;
}

struct error *mapping_of_file(struct catalog *catalog, const struct mmap_record *mmap,
			      struct mapping *mapping)
{
	*mapping = (struct mapping){ mmap->start, add_saturating(mmap->start, mmap->length),
				     mmap->page_offset, NULL };
	if (mapping_has_no_file(mmap->path))
		return NULL;

	struct object_identity identity = identify(catalog, mmap);

	if (identity.kind == OBJECT_VDSO)
		mapping->offset = 0;
	else if (mmap->protection & SIMPLEPERF_PROT_JIT)
		mapping->offset = mapping->start;
	return file_object_get_mapped(catalog, &identity, mmap, &mapping->object);
}

struct error *process_map(struct process *process, struct catalog *catalog,
			  const struct mmap_record *mmap, u64 time)
{
	struct mapping mapping;

	TRY(mapping_of_file(catalog, mmap, &mapping));
	if (mapping.object) {
		TRY(jit_process_note_file(&process->jit, catalog, mmap, &mapping, time));
	} else if (mmap->protection & PROT_EXEC) {
		TRY(jit_process_map_anonymous(&process->jit, catalog, mmap, &process->user,
					      &mapping));
	} else {
		struct object_identity identity = { .kind = OBJECT_ANONYMOUS, .path = mmap->path };

		mapping.offset = mapping.start;
		TRY(file_object_get(catalog, &identity, &mapping.object));
	}
	TRY(moved_text_restore(&process->jit, &process->user, mmap, &mapping));
	return space_insert(&process->user, mapping);
}

struct error *process_adopt_build_id(struct process *process, const struct build_id_record *entry)
{
	struct mapping mapping = {};

	for (const struct mapping *next; (next = space_next(process->user, mapping.end));) {
		struct object_identity identity = next->object->identity;

		mapping = *next;
		if ((identity.kind != OBJECT_FILE && identity.kind != OBJECT_VDSO) ||
		    identity.build_id.size || strcmp(identity.path, entry->path) != 0)
			continue;
		identity.build_id = entry->build_id;
		TRY(file_object_get(mapping.object->catalog, &identity, &mapping.object));
		TRY(space_insert(&process->user, mapping));
	}
	return NULL;
}
