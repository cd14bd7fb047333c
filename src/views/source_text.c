#include "views/source_text.h"

#define TAB_WIDTH 4

void print_source_text(struct buffer *out, const char *text, enum tabs tabs)
{
	CLEANUP(buffer_deinit) struct buffer piece = {};
	size_t start = out->size;

	for (const char *tab; (tab = strchr(text, '\t')); text = tab + 1) {
		piece.size = 0;
		if (tab > text) {
			buffer_append(&piece, text, tab - text);
			buffer_printable(out, buffer_terminate(&piece));
		}
		if (tabs == TABS_KEPT)
			buffer_char(out, '\t');
		else
			buffer_repeat(out, ' ', TAB_WIDTH - (out->size - start) % TAB_WIDTH);
	}
	buffer_printable(out, text);
	out->failed |= piece.failed;
}
