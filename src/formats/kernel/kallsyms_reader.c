#include "formats/kernel/kallsyms_reader.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

#include "base/cursor.h"
#include "base/file.h"

#define BLOCK_SIZE (64 * KIB)
#define ADDRESS_DIGITS 16

/* Eight lower-case hex digits at once; the bytes of a word are checked and packed in parallel. */
static inline bool parse_eight_digits(const char *text, u32 *value)
{
	const u64 each = UINT64_C(0x0101010101010101), top = each * 0x80;
	u64 word = load_u64(text, !HOST_BIG_ENDIAN);
	u64 digits = (word + each * (0x80 - '0')) & ~(word + each * (0x7f - '9'));
	u64 letters = (word + each * (0x80 - 'a')) & ~(word + each * (0x7f - 'f'));

	if (((digits | letters) & ~word & top) != top)
		return false;
	word = (word & each * 0xf) + ((letters & top) >> 7) * 9;
	word = (word | word >> 4) & UINT64_C(0x00ff00ff00ff00ff);
	word = (word | word >> 8) & UINT64_C(0x0000ffff0000ffff);
	*value = (u32)(word | word >> 16);
	return true;
}

/* The first blank or control character, or NULL. It may miss one in the last few bytes. */
static inline const char *find_blank(const char *at, const char *end)
{
	const u64 each = UINT64_C(0x0101010101010101);

	for (; end - at >= (ptrdiff_t)sizeof(u64); at += sizeof(u64)) {
		u64 word = load_u64(at, HOST_BIG_ENDIAN);
		u64 blanks = (word - each * '!') & ~word & each * 0x80;

		if (blanks)
			return at + __builtin_ctzll(blanks) / CHAR_BIT;
	}
	return NULL;
}

/* Nearly every line is "ADDRESS TYPE NAME", exactly as a 64-bit kernel prints it. */
static inline bool take_plain_line(struct text *text, struct kallsyms_line *line)
{
	const size_t name_column = ADDRESS_DIGITS + strlen(" T ");
	u32 high, low;

	if (text_length(*text) <= name_column)
		return false;

	const char *name = text->at + name_column, *end = find_blank(name, text->end);

	if (!end || end == name || *end != '\n' || name[-1] != ' ' || name[-2] <= ' ' ||
	    name[-3] != ' ' || !parse_eight_digits(text->at, &high) ||
	    !parse_eight_digits(text->at + ADDRESS_DIGITS / 2, &low))
		return false;
	*line = (struct kallsyms_line){ .address = (u64)high << 32 | low,
					.type = name[-2],
					.name = { name, end },
					.owner = { end, end } };
	text->at = end + 1;
	return true;
}

static bool parse_line(struct text text, struct kallsyms_line *line)
{
	struct text address = text_word(&text), type = text_word(&text);

	if (!text_hex(&address, &line->address) || text_length(address) || text_length(type) != 1)
		return false;
	line->type = *type.at;
	line->name = text_word(&text);
	line->owner = text_word(&text);
	if (text_length(line->owner)) {
		if (text_length(line->owner) <= strlen("[]") || *line->owner.at != '[' ||
		    line->owner.end[-1] != ']')
			return false;
		line->owner.at++;
		line->owner.end--;
	}
	return text_length(line->name);
}

struct error *kallsyms_reader_open(struct kallsyms_reader *reader, const char *path,
				   bool may_be_pipe)
{
	AUTO_CLOSE int fd = -1;

	*reader = (struct kallsyms_reader){ .path = path };
	if (may_be_pipe) {
		fd = open(path, O_RDONLY | O_CLOEXEC);
		if (fd < 0)
			return error_os(errno, "%s", path);
	} else {
		TRY(file_open_regular(path, &fd, NULL));
	}
	TRY_ALLOC(reader->block = malloc(BLOCK_SIZE));
	reader->unread = (struct text){ reader->block, reader->block };
	reader->fd = file_take(&fd);
	return NULL;
}

struct kallsyms_reader kallsyms_reader_over(struct bytes contents)
{
	return (struct kallsyms_reader){ .path = "kallsyms",
					 .unread = text_from_file(contents),
					 .at_end = true };
}

static struct error *read_more(struct kallsyms_reader *reader)
{
	size_t kept = text_length(reader->unread);
	ssize_t got;

	if (kept == BLOCK_SIZE)
		return error_create(ERROR_CORRUPT, "%s: line %zu is too long for a symbol",
				    reader->path, reader->line_number + 1);
	memmove(reader->block, reader->unread.at, kept);
	do {
		got = read(reader->fd, reader->block + kept, BLOCK_SIZE - kept);
	} while (got < 0 && errno == EINTR);
	reader->unread = (struct text){ reader->block, reader->block + kept + MAX(got, 0) };
	reader->at_end = got <= 0;
	return got < 0 ? error_os(errno, "%s", reader->path) : NULL;
}

static NEVER_INLINE struct error *read_any_line(struct kallsyms_reader *reader,
						struct kallsyms_line *line)
{
	struct text *unread = &reader->unread;

	while (!reader->at_end || text_length(*unread)) {
		const char *newline = memchr(unread->at, '\n', text_length(*unread));

		if (!newline && !reader->at_end) {
			TRY(read_more(reader));
			continue;
		}

		struct text text = { unread->at, newline ? newline : unread->end };

		unread->at = newline ? newline + 1 : unread->end;
		if (!reader->line_number++)
			text = text_from_file(
				(struct bytes){ (const u8 *)text.at, text_length(text) });
		if (parse_line(text, line))
			return NULL;
		if (!reader->first_bad_line && text_length(text_trim(text)))
			reader->first_bad_line = reader->line_number;
	}
	*line = (struct kallsyms_line){};
	return NULL;
}

struct error *kallsyms_reader_next(struct kallsyms_reader *reader, struct kallsyms_line *line)
{
	if (unlikely(!take_plain_line(&reader->unread, line)))
		return read_any_line(reader, line);
	reader->line_number++;
	return NULL;
}

void kallsyms_reader_deinit(struct kallsyms_reader *reader)
{
	if (reader->block)
		close(reader->fd);
	free(reader->block);
	*reader = (struct kallsyms_reader){};
}

bool kallsyms_peek(const char *path, const char *name, size_t most_lines, u64 *address)
{
	CLEANUP(kallsyms_reader_deinit) struct kallsyms_reader reader = {};
	struct kallsyms_line line = {};
	struct error *error = kallsyms_reader_open(&reader, path, false);

	while (!error && reader.line_number < most_lines &&
	       !(error = kallsyms_reader_next(&reader, &line)) && text_length(line.name)) {
		if (text_equals(line.name, name)) {
			*address = line.address;
			return true;
		}
	}
	error_destroy(error);
	return false;
}
