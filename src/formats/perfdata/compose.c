#include "formats/perfdata/compose.h"

#include "base/local_id.h"

#define RECORD_ALIGNMENT 8
#define RECORD_SIZE_OFFSET 6
/* Readers before perf 6.12 expect this of feature strings and of names in the build ID table. */
#define STRING_ALIGNMENT 64

struct error *composer_check(const struct composer *composer)
{
	if (composer->oversized)
		return error_create(ERROR_LIMIT, "a record would be larger than %d bytes",
				    RECORD_MAX_SIZE);
	return buffer_check(&composer->out);
}

void composer_deinit(struct composer *composer)
{
	buffer_deinit(&composer->out);
}

void compose_u16(struct composer *composer, u16 value)
{
	value = load_u16(&value, composer->swap);
	buffer_append(&composer->out, &value, sizeof(value));
}

void compose_u32(struct composer *composer, u32 value)
{
	value = load_u32(&value, composer->swap);
	buffer_append(&composer->out, &value, sizeof(value));
}

void compose_u64(struct composer *composer, u64 value)
{
	value = load_u64(&value, composer->swap);
	buffer_append(&composer->out, &value, sizeof(value));
}

static void compose_padded(struct composer *composer, const char *text, size_t alignment)
{
	size_t length = strlen(text);

	buffer_append(&composer->out, text, length);
	buffer_repeat(&composer->out, '\0', align_up(length + 1, alignment) - length);
}

void compose_name(struct composer *composer, const char *name)
{
	compose_padded(composer, name, RECORD_ALIGNMENT);
}

void compose_string(struct composer *composer, const char *text)
{
	compose_u32(composer, align_up(strlen(text) + 1, STRING_ALIGNMENT));
	compose_padded(composer, text, STRING_ALIGNMENT);
}

size_t compose_begin(struct composer *composer, u32 type, u16 misc)
{
	size_t begun = composer->out.size;

	compose_u32(composer, type);
	compose_u16(composer, misc);
	compose_u16(composer, 0);
	return begun;
}

void compose_end(struct composer *composer, size_t begun)
{
	size_t size = composer->out.size - begun;

	buffer_repeat(&composer->out, '\0', align_up(size, RECORD_ALIGNMENT) - size);
	compose_end_unpadded(composer, begun);
}

void compose_end_unpadded(struct composer *composer, size_t begun)
{
	struct buffer *out = &composer->out;
	size_t size = out->size - begun;

	if (size > RECORD_MAX_SIZE) {
		composer->oversized = true;
		out->size = begun;
	} else if (!out->failed) {
		u16 field = load_u16(&(u16){ size }, composer->swap);

		memcpy(out->data + begun + RECORD_SIZE_OFFSET, &field, sizeof(field));
	}
}

void compose_trailer(struct composer *composer, const struct attr *attr, const struct sample_id *id)
{
	if (!(attr->flags & ATTR_SAMPLE_ID_ALL))
		return;
	if (attr->sample_type & SAMPLE_TID) {
		compose_u32(composer, id->pid);
		compose_u32(composer, id->tid);
	}
	if (attr->sample_type & SAMPLE_TIME)
		compose_u64(composer, id->time);
	if (attr->sample_type & SAMPLE_ID)
		compose_u64(composer, id->id);
	if (attr->sample_type & SAMPLE_STREAM_ID)
		compose_u64(composer, id->stream_id);
	if (attr->sample_type & SAMPLE_CPU) {
		compose_u32(composer, id->cpu);
		compose_u32(composer, 0);
	}
	if (attr->sample_type & SAMPLE_IDENTIFIER)
		compose_u64(composer, id->id);
}

static void finish_record(struct composer *composer, size_t begun,
			  const struct record_origin *origin)
{
	compose_trailer(composer, origin->attr, &origin->id);
	compose_end(composer, begun);
}

static void compose_file_identity(struct composer *composer, const struct mmap_record *mmap)
{
	if (mmap->build_id.size) {
		bool is_local = local_id_kind(&mmap->build_id) != LOCAL_ID_NONE;
		const u8 size[sizeof(u32)] = { is_local ? 0 : mmap->build_id.size, mmap->tag,
					       mmap->tag >> 8, mmap->tag >> 16 };

		buffer_append(&composer->out, size, sizeof(size));
		buffer_append(&composer->out, mmap->build_id.bytes, BUILD_ID_MAX);
		return;
	}
	compose_u32(composer, mmap->major);
	compose_u32(composer, mmap->minor);
	compose_u64(composer, mmap->inode);
	compose_u64(composer, mmap->generation);
}

void compose_mmap(struct composer *composer, u32 type, u16 misc, const struct mmap_record *mmap,
		  const struct record_origin *origin)
{
	misc &= ~MISC_MMAP_BUILD_ID;
	if (type == RECORD_MMAP2 && mmap->build_id.size)
		misc |= MISC_MMAP_BUILD_ID;

	size_t begun = compose_begin(composer, type, misc);

	compose_u32(composer, mmap->pid);
	compose_u32(composer, mmap->tid);
	compose_u64(composer, mmap->start);
	compose_u64(composer, mmap->length);
	compose_u64(composer, mmap->page_offset);
	if (type == RECORD_MMAP2) {
		compose_file_identity(composer, mmap);
		compose_u32(composer, mmap->protection);
		compose_u32(composer, mmap->flags);
	}
	compose_name(composer, mmap->path);
	finish_record(composer, begun, origin);
}

void compose_comm(struct composer *composer, u16 misc, const struct comm_record *comm,
		  const struct record_origin *origin)
{
	size_t begun = compose_begin(composer, RECORD_COMM, misc);

	compose_u32(composer, comm->pid);
	compose_u32(composer, comm->tid);
	compose_name(composer, comm->comm);
	finish_record(composer, begun, origin);
}

void compose_task(struct composer *composer, u32 type, u16 misc, const struct task_record *task,
		  const struct record_origin *origin)
{
	size_t begun = compose_begin(composer, type, misc);

	compose_u32(composer, task->pid);
	compose_u32(composer, task->parent_pid);
	compose_u32(composer, task->tid);
	compose_u32(composer, task->parent_tid);
	compose_u64(composer, task->time);
	finish_record(composer, begun, origin);
}

void compose_ksymbol(struct composer *composer, const struct ksymbol_record *ksymbol,
		     const struct record_origin *origin)
{
	size_t begun = compose_begin(composer, RECORD_KSYMBOL, 0);

	compose_u64(composer, ksymbol->address);
	compose_u32(composer, ksymbol->length);
	compose_u16(composer, ksymbol->type);
	compose_u16(composer, ksymbol->flags);
	compose_name(composer, ksymbol->name);
	finish_record(composer, begun, origin);
}

void compose_build_id(struct composer *composer, const struct build_id_record *entry)
{
	const u8 size[sizeof(u32)] = { entry->build_id.size };
	size_t begun = compose_begin(composer, RECORD_BUILD_ID, entry->mode | MISC_BUILD_ID_SIZE);

	compose_u32(composer, entry->pid);
	buffer_append(&composer->out, entry->build_id.bytes, BUILD_ID_MAX);
	buffer_append(&composer->out, size, sizeof(size));
	compose_padded(composer, entry->path, STRING_ALIGNMENT);
	compose_end(composer, begun);
}

void compose_attr(struct composer *composer, struct bytes raw_attr, size_t size)
{
	struct cursor raw = cursor_over(raw_attr, composer->swap);
	const size_t head = offsetof(struct attr, config);

	compose_u32(composer, cursor_u32(&raw));
	compose_u32(composer, size);
	cursor_skip(&raw, sizeof(u32));

	size_t kept = MIN(cursor_left(&raw), size - head);

	buffer_append(&composer->out, raw.at, kept);
	buffer_repeat(&composer->out, '\0', size - head - kept);
}

void compose_event_desc(struct composer *composer, const struct events *events)
{
	size_t attr_size = ATTR_SIZE_SMALLEST;

	vector_for_each(event, &events->list)
		attr_size = MAX(attr_size, raw_attr_needed_size((*event)->raw_attr));
	compose_u32(composer, events->list.count);
	compose_u32(composer, attr_size);
	vector_for_each(event, &events->list) {
		compose_attr(composer, (*event)->raw_attr, attr_size);
		compose_u32(composer, (*event)->ids.count);
		compose_string(composer, (*event)->name);
		vector_for_each(id, &(*event)->ids)
			compose_u64(composer, *id);
	}
}

void compose_group_desc(struct composer *composer, const struct events *events)
{
	u32 groups = 0;

	vector_for_each(event, &events->list)
		groups += (*event)->group_size > 1;
	if (!groups)
		return;
	compose_u32(composer, groups);
	vector_for_each(event, &events->list) {
		if ((*event)->group_size <= 1)
			continue;
		compose_string(composer,
			       (*event)->group_name ? (*event)->group_name : "{anon_group}");
		compose_u32(composer, (*event)->index);
		compose_u32(composer, (*event)->group_size);
	}
}
