#include "formats/zip/zip.h"

#include <unistd.h>

#define LOCAL_MAGIC 0x04034b50
#define ENTRY_MAGIC 0x02014b50
#define END_MAGIC 0x06054b50
#define END_SIZE 22
#define LONGEST_COMMENT UINT16_MAX
#define METHOD_STORED 0

/* Bytes that we have no use for, by the field that they precede. */
#define BEFORE_DIRECTORY_SIZE 8
#define BEFORE_METHOD 6
#define BEFORE_STORED_SIZE 8
#define BEFORE_HEADER_OFFSET 8
#define BEFORE_LOCAL_NAME_SIZE 22

static struct cursor cursor_at(struct bytes file, u64 offset)
{
	return cursor_from(file, offset, HOST_BIG_ENDIAN);
}

bool zip_has_magic(int fd)
{
	u8 magic[sizeof(u32)];

	return pread(fd, magic, sizeof(magic), 0) == sizeof(magic) &&
	       load_u32(magic, HOST_BIG_ENDIAN) == LOCAL_MAGIC;
}

bool zip_begin(struct bytes file, struct zip_walk *walk)
{
	for (size_t back = END_SIZE; back <= MIN(file.size, END_SIZE + LONGEST_COMMENT); back++) {
		u64 end = file.size - back;
		struct cursor cursor = cursor_at(file, end);

		if (cursor_u32(&cursor) != END_MAGIC)
			continue;
		cursor_skip(&cursor, BEFORE_DIRECTORY_SIZE);

		u64 size = cursor_u32(&cursor), offset = cursor_u32(&cursor);

		if (size + offset > end)
			continue;
		cursor = cursor_at(file, end - size);
		*walk = (struct zip_walk){ file, cursor_split(&cursor, size), end - size - offset };
		return true;
	}
	return false;
}

/* The member's own header has other padding than its entry in the directory. */
static bool find_contents(struct bytes file, u64 header, struct zip_member *member)
{
	struct cursor cursor = cursor_at(file, header);

	if (cursor_u32(&cursor) != LOCAL_MAGIC)
		return false;
	cursor_skip(&cursor, BEFORE_LOCAL_NAME_SIZE);

	u64 name_size = cursor_u16(&cursor), extra_size = cursor_u16(&cursor);

	cursor_skip(&cursor, name_size + extra_size);
	member->offset = file.size - cursor_left(&cursor);
	cursor_skip(&cursor, member->size);
	return !cursor.failed;
}

bool zip_next_stored(struct zip_walk *walk, struct zip_member *member)
{
	struct cursor *entry = &walk->directory;

	while (cursor_u32(entry) == ENTRY_MAGIC) {
		cursor_skip(entry, BEFORE_METHOD);

		u16 method = cursor_u16(entry);

		cursor_skip(entry, BEFORE_STORED_SIZE);
		member->size = cursor_u32(entry);
		cursor_u32(entry); /* its size when expanded */

		u64 name_size = cursor_u16(entry), extra_size = cursor_u16(entry);
		u64 comment_size = cursor_u16(entry);

		cursor_skip(entry, BEFORE_HEADER_OFFSET);

		u64 header = walk->prefix + cursor_u32(entry);

		member->name = cursor_bytes(entry, name_size);
		cursor_skip(entry, extra_size + comment_size);
		if (!entry->failed && method == METHOD_STORED &&
		    find_contents(walk->file, header, member))
			return true;
	}
	return false;
}
