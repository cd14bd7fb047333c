#include "formats/perfdata/sideband.h"

#include <sys/mman.h>

#include "base/local_id.h"

#define BUILD_ID_FIELD_SIZE 24

static struct error *check(const struct record *record, const struct cursor *cursor)
{
	return cursor->failed ? record_malformed(record) : NULL;
}

static struct build_id mapped_id(const u8 *bytes, size_t size)
{
	struct build_id whole = build_id_from(bytes, BUILD_ID_MAX);

	return !size && local_id_kind(&whole) != LOCAL_ID_NONE ? whole : build_id_from(bytes, size);
}

static void read_file_identity(struct cursor *cursor, u16 misc, struct mmap_record *mmap)
{
	if (misc & MISC_MMAP_BUILD_ID) {
		const u8 *field = cursor_take(cursor, BUILD_ID_FIELD_SIZE);

		if (field) {
			mmap->build_id = mapped_id(field + sizeof(u32), field[0]);
			mmap->tag = field[1] | field[2] << 8 | field[3] << 16;
		}
		return;
	}
	mmap->major = cursor_u32(cursor);
	mmap->minor = cursor_u32(cursor);
	mmap->inode = cursor_u64(cursor);
	mmap->generation = cursor_u64(cursor);
}

struct error *mmap_record_parse(const struct record *record, struct mmap_record *mmap)
{
	struct cursor cursor = record_body(record);

	*mmap = (struct mmap_record){ .protection = record->misc & MISC_MMAP_DATA ? 0 : PROT_EXEC };
	mmap->time = record->time;
	mmap->pid = (s32)cursor_u32(&cursor);
	mmap->tid = (s32)cursor_u32(&cursor);
	mmap->start = cursor_u64(&cursor);
	mmap->length = cursor_u64(&cursor);
	mmap->page_offset = cursor_u64(&cursor);
	if (record->type == RECORD_MMAP2) {
		read_file_identity(&cursor, record->misc, mmap);
		mmap->protection = cursor_u32(&cursor);
		mmap->flags = cursor_u32(&cursor);
	}
	mmap->path = cursor_string(&cursor);
	return check(record, &cursor);
}

struct error *comm_record_parse(const struct record *record, struct comm_record *comm)
{
	struct cursor cursor = record_body(record);

	comm->pid = (s32)cursor_u32(&cursor);
	comm->tid = (s32)cursor_u32(&cursor);
	comm->comm = cursor_string(&cursor);
	return check(record, &cursor);
}

struct error *task_record_parse(const struct record *record, struct task_record *task)
{
	struct cursor cursor = record_body(record);

	task->pid = (s32)cursor_u32(&cursor);
	task->parent_pid = (s32)cursor_u32(&cursor);
	task->tid = (s32)cursor_u32(&cursor);
	task->parent_tid = (s32)cursor_u32(&cursor);
	/* Linux 2.6.31 wrote no time. */
	task->time = cursor_left(&cursor) ? cursor_u64(&cursor) : 0;
	return check(record, &cursor);
}

struct error *ksymbol_record_parse(const struct record *record, struct ksymbol_record *ksymbol)
{
	struct cursor cursor = record_body(record);

	ksymbol->address = cursor_u64(&cursor);
	ksymbol->length = cursor_u32(&cursor);
	ksymbol->type = cursor_u16(&cursor);
	ksymbol->flags = cursor_u16(&cursor);
	ksymbol->name = cursor_string(&cursor);
	return check(record, &cursor);
}

struct error *text_poke_record_parse(const struct record *record, struct text_poke_record *poke)
{
	struct cursor cursor = record_body(record);

	poke->address = cursor_u64(&cursor);

	u16 old_size = cursor_u16(&cursor);
	u16 new_size = cursor_u16(&cursor);

	poke->old_bytes = cursor_bytes(&cursor, old_size);
	poke->new_bytes = cursor_bytes(&cursor, new_size);
	return check(record, &cursor);
}

void build_id_entry_read(struct cursor *cursor, u16 misc, struct build_id_record *entry)
{
	const u8 *field = cursor_take(cursor, BUILD_ID_FIELD_SIZE);

	entry->mode = misc & MISC_CPU_MODE;
	if (field)
		entry->build_id = build_id_from(
			field, misc & MISC_BUILD_ID_SIZE ? field[BUILD_ID_MAX] : BUILD_ID_MAX);
	entry->path = cursor_string(cursor);
}

struct error *build_id_record_parse(const struct record *record, struct build_id_record *entry)
{
	struct cursor cursor = record_body(record);

	*entry = (struct build_id_record){ .pid = (s32)cursor_u32(&cursor) };
	build_id_entry_read(&cursor, record->misc, entry);
	return check(record, &cursor);
}

bool record_subject(const struct record *record, s32 *pid, s32 *tid)
{
	struct cursor cursor = record_body(record);
	bool has_parent = record->type == RECORD_FORK || record->type == RECORD_EXIT;

	if (!has_parent && record->type != RECORD_MMAP && record->type != RECORD_MMAP2 &&
	    record->type != RECORD_COMM && record->type != RECORD_NAMESPACES)
		return false;
	*pid = (s32)cursor_u32(&cursor);
	cursor_skip(&cursor, has_parent ? sizeof(u32) : 0);
	*tid = (s32)cursor_u32(&cursor);
	return true;
}
