#include "base/columns.h"

#include <locale.h>
#include <pthread.h>
#include <wchar.h>

static locale_t utf8;

static void load_utf8(void)
{
	utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

/* Takes a character that is not ASCII, and returns its columns. */
static size_t take_wide(struct text *text)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	const char *first = text->at++;
	wchar_t character = 0;

	while (text->at < text->end && (*text->at & 0xc0) == 0x80)
		text->at++;
	pthread_once(&once, load_utf8);

	locale_t before = uselocale(utf8);

	mbrtowc(&character, first, text->at - first, &(mbstate_t){});

	int columns = character ? wcwidth(character) : -1;

	uselocale(before);
	return columns < 0 ? 1 : columns;
}

static size_t take_character(struct text *text)
{
	if (unlikely(*text->at & 0x80))
		return take_wide(text);
	text->at++;
	return 1;
}

size_t text_columns(struct text text)
{
	size_t columns = 0;

	while (text.at < text.end)
		columns += take_character(&text);
	return columns;
}

static struct text cell_text(const struct buffer *buffer, size_t start)
{
	if (start == buffer->size)
		return (struct text){};
	return (struct text){ buffer->data + start, buffer->data + buffer->size };
}

size_t cell_columns(const struct buffer *buffer, size_t start)
{
	return text_columns(cell_text(buffer, start));
}

void cell_cut(struct buffer *buffer, size_t start, size_t columns)
{
	struct text rest = cell_text(buffer, start);

	for (size_t used = 0; rest.at < rest.end;) {
		const char *character = rest.at;

		used += take_character(&rest);
		if (used > columns) {
			buffer->size = character - buffer->data;
			return;
		}
	}
}

void cell_pad(struct buffer *buffer, size_t start, int width)
{
	size_t size = buffer->size - start, columns = cell_columns(buffer, start);

	if (columns >= (size_t)abs(width))
		return;

	size_t spaces = abs(width) - columns;

	buffer_repeat(buffer, ' ', spaces);
	if (width > 0 && !buffer->failed) {
		memmove(buffer->data + start + spaces, buffer->data + start, size);
		memset(buffer->data + start, ' ', spaces);
	}
}
