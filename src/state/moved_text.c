#include "state/moved_text.h"

#include <sys/mman.h>

#include "base/memory.h"
#include "symbols/file_object.h"

/* Besides anonymous memory, text is moved to memory files and to those of libhugetlbfs. */
static bool may_hold_a_copy(const struct object *object)
{
	const char *path = object->identity.path;

	return object->identity.kind == OBJECT_JIT || object->identity.kind == OBJECT_ANONYMOUS ||
	       starts_with(path, "/memfd:") || strstr(path, "/libhugetlbfs.tmp.");
}

static bool is_file(const struct mapping *mapping)
{
	return mapping && mapping->object->identity.kind == OBJECT_FILE &&
	       !may_hold_a_copy(mapping->object);
}

static bool is_in_huge_pages(const struct mapping *mapping)
{
	return (mapping->start | mapping->end) % HUGE_PAGE_SIZE == 0;
}

/* A file's first mapping spans its data too, where a JIT compiler may have a static buffer. */
static bool starts_in_code(const struct mapping *mapping, bool is_executable)
{
	const struct elf_file *file = file_object_layout(mapping->object);

	if (!file)
		return is_executable;
	for (size_t i = 0; i < file->segment_count; i++) {
		const struct elf_segment *segment = &file->segments[i];
		u64 offset;

		if (segment->type != PT_LOAD || (segment->flags & (PF_X | PF_W)) != PF_X ||
		    !file_object_offset(mapping->object, segment->address, &offset))
			continue;
		/* The segment may begin within the first page. */
		if (mapping->offset >= (offset & -(4 * KIB)) &&
		    mapping->offset < add_saturating(offset, segment->memory_size))
			return true;
	}
	return false;
}

static bool is_named_by_perf_map(const struct mapping *mapping)
{
	struct symbol_match match = {};

	if (mapping->object->identity.kind == OBJECT_JIT)
		object_find_symbol(mapping->object, mapping->offset, &match);
	return match.name;
}

static struct mapping part_of_file(const struct mapping *file, const struct mapping *copy)
{
	return (struct mapping){ copy->start, copy->end, mapping_offset(file, copy->start),
				 file->object };
}

static void note_inference(struct object *object)
{
	if (!object->has_moved_text)
		log_note(
			object->catalog->options.log,
			"%s: its code was moved to other memory; the names there are inferred from the file",
			object->identity.path);
	object->has_moved_text = true;
}

static void restore_overlay(const struct jit_process *process, struct space user,
			    bool is_executable, struct mapping *copy)
{
	const struct mapping *file = space_find(user, copy->start);

	if (!is_file(file))
		return;

	bool is_huge = is_in_huge_pages(copy);
	struct mapping restored = part_of_file(file, copy);

	restored.end = MIN(copy->end, file->end);
	if (is_huge ? copy->end - restored.end >= HUGE_PAGE_SIZE :
		      copy->end > file->end || file->object != process->program)
		return;
	if (!starts_in_code(&restored, is_executable) || (!is_huge && is_named_by_perf_map(copy)))
		return;
	note_inference(file->object);
	*copy = restored;
}

/* `after` is a mapping of a file. */
static struct error *restore_hole(struct space *user, const struct mapping *after)
{
	const struct mapping *hole = space_find(*user, after->start - 1);

	if (!hole || hole->end != after->start || !may_hold_a_copy(hole->object))
		return NULL;

	const struct mapping *before = space_find(*user, hole->start - 1);

	if (!is_file(before) || before->object != after->object ||
	    mapping_offset(before, after->start) != after->offset)
		return NULL;

	struct mapping restored = part_of_file(before, hole);

	if (!starts_in_code(&restored, true) ||
	    (!is_in_huge_pages(hole) && is_named_by_perf_map(hole)))
		return NULL;
	note_inference(restored.object);
	return space_insert(user, restored);
}

struct error *moved_text_restore(const struct jit_process *process, struct space *user,
				 const struct mmap_record *mmap, struct mapping *mapping)
{
	bool is_executable = mmap->protection & PROT_EXEC;

	if (may_hold_a_copy(mapping->object))
		restore_overlay(process, *user, is_executable, mapping);
	else if (is_executable)
		return restore_hole(user, mapping);
	return NULL;
}
