/* The view by source, as text. */
#include "views/annotate/print.h"
#include "views/annotate/text.h"

#define CONTEXT_LINES 3

/* The samples of chosen code that the line table gives no line for. */
static struct error *print_rest(struct buffer *out, struct line_counts *counts)
{
	size_t size = counts->events.count * sizeof(struct count);
	struct count *rest = arena_copy(&counts->arena, counts->self, size);
	u64 samples = 0;

	TRY_ALLOC(rest);
	for (size_t i = 0; i < counts->events.count; i++) {
		vector_for_each(line, &counts->lines) {
			rest[i].samples -= line->self ? line->self[i].samples : 0;
			rest[i].period -= line->self ? line->self[i].period : 0;
		}
		samples |= rest[i].samples;
	}
	if (samples) {
		print_line_figures(out, counts, rest, NULL);
		buffer_string(out, "         (no line)\n");
	}
	return NULL;
}

struct error *print_lines(struct buffer *out, struct line_counts *counts, const char *title)
{
	TRY(line_counts_add_context(counts, CONTEXT_LINES));
	buffer_printf(out, "Lines of %s", title);
	print_line_totals(out, counts);
	buffer_char(out, '\n');
	vector_for_each(line, &counts->lines) {
		if (line == counts->lines.items || line->file != line[-1].file) {
			buffer_char(out, '\n');
			print_line_heading(out, counts);
			buffer_string(out, "  ");
			print_file_state(out, line->file);
			buffer_char(out, '\n');
		} else if (line->number != line[-1].number + 1 && line->file->lines.count) {
			print_line_figures(out, counts, NULL, NULL);
			buffer_string(out, "    ...\n");
		}
		print_line_figures(out, counts, line->self, line->total);
		print_line_text(out, line);
		buffer_char(out, '\n');
	}
	TRY(print_rest(out, counts));
	buffer_char(out, '\n');
	return NULL;
}
