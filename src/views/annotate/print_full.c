/* The layout of `perf annotate --stdio`, which is objdump's with a column of figures before it. */
#include "views/annotate/print.h"
#include "views/annotate/text.h"
#include "views/heat.h"

#define LINE_NUMBER_WIDTH 4
#define RAW_BYTES_WIDTH 24
#define RULE_OVERHANG 4

#define RED "\033[31m"
#define GREEN "\033[32m"
#define BLUE "\033[34m"
#define MAGENTA "\033[35m"
#define PLAIN "\033[m"

struct listing_printer {
	struct buffer *out;
	const struct annotation *annotation;
	const struct annotate_options *options;
	int figures_width, address_width;
	const struct source_frame *last_noted; /* the line that was last put after an instruction */
};

static const char *heat_colour(double percent)
{
	static const char *const colours[] = { [HEAT_WARM] = GREEN, [HEAT_HOT] = RED };

	return colours[heat_of(percent)];
}

static void begin_colour(const struct listing_printer *printer, const char *colour)
{
	if (printer->options->colours && colour)
		buffer_string(printer->out, colour);
}

static void end_colour(const struct listing_printer *printer, const char *colour)
{
	begin_colour(printer, colour ? PLAIN : NULL);
}

static void print_margin(const struct listing_printer *printer, const char *rest)
{
	buffer_repeat(printer->out, ' ', printer->figures_width);
	buffer_string(printer->out, " :");
	buffer_string(printer->out, rest);
}

static void print_head(const struct listing_printer *printer, const struct profile_mapping *mapping)
{
	const struct annotation *annotation = printer->annotation;
	const struct listing *listing = &annotation->listing;
	struct buffer *out = printer->out;
	size_t start = out->size;

	buffer_printf(out, " %-*s|\tSource code & Disassembly of %s for ", printer->figures_width,
		      figure_heading(printer->options),
		      printer->options->full_paths ? mapping->path : base_name(mapping->path));
	print_event_names(out, annotation->annotator->functions.profile, annotation->events);
	buffer_printf(out, " (%" PRIu64 " samples, percent: %s)\n", annotation->sums[0].samples,
		      percent_type_name(printer->options));
	buffer_repeat(out, '-', out->size - start + RULE_OVERHANG);
	buffer_char(out, '\n');
	if (listing->section) {
		print_margin(printer, "\n");
		print_margin(printer, "      Disassembly of section ");
		buffer_printable(out, listing->section);
		buffer_string(out, ":\n");
	}
	print_margin(printer, "\n");
	print_margin(printer, "      ");
	buffer_printf(out, "%016" PRIx64 " <%s>:\n", listing->address, listing->range.name);
}

static void print_raw_bytes(struct buffer *out, const struct listing *listing,
			    const struct listed_instruction *listed)
{
	const u8 *bytes = listing->code.data + listing_offset(listing, listed);
	size_t width = listed->instruction.size * strlen("00 ");

	for (size_t i = 0; i < listed->instruction.size; i++)
		buffer_printf(out, "%02x ", bytes[i]);
	buffer_repeat(out, ' ', RAW_BYTES_WIDTH - MIN(width, RAW_BYTES_WIDTH));
}

static bool same_line(const struct source_frame *a, const struct source_frame *b)
{
	return a && b && a->file == b->file && a->line == b->line;
}

static void note_line(struct listing_printer *printer, const struct listed_instruction *listed,
		      double heat)
{
	const struct source_frame *line = listing_line(&printer->annotation->listing, listed);

	if (!line || heat_of(heat) == HEAT_COLD || same_line(line, printer->last_noted))
		return;
	printer->last_noted = line;
	begin_colour(printer, heat_colour(heat));
	buffer_string(printer->out, " // ");
	print_place(printer->out, printer->options, line->file, line->line);
	end_colour(printer, heat_colour(heat));
}

static void print_instruction(struct listing_printer *printer, u32 index)
{
	const struct annotation *annotation = printer->annotation;
	const struct listed_instruction *listed = &annotation->listing.instructions.items[index];
	struct buffer *out = printer->out;

	for (size_t i = 0; i < annotation->events.count; i++) {
		double percent = annotation_percent(annotation, index, i);

		begin_colour(printer, heat_colour(percent));
		buffer_char(out, ' ');
		print_figure(out, printer->options, annotation_self(annotation, index)[i], percent,
			     figure_width(printer->options) - 1);
		end_colour(printer, heat_colour(percent));
	}
	buffer_string(out, " : ");
	begin_colour(printer, MAGENTA);
	buffer_hex(out, listed->instruction.address, printer->address_width);
	buffer_char(out, ':');
	end_colour(printer, MAGENTA);
	begin_colour(printer, BLUE);
	buffer_string(out, "   ");
	if (printer->options->raw_bytes)
		print_raw_bytes(out, &annotation->listing, listed);
	print_full_instruction(out, listed);
	end_colour(printer, BLUE);
	print_branch_counts(out, annotation, index);
	if (printer->options->line_summary)
		note_line(printer, listed, annotation_heat(annotation, index));
}

struct error *print_full(struct buffer *out, const struct annotation *annotation,
			 const struct profile_mapping *mapping)
{
	const struct annotate_options *options = &annotation->annotator->options;
	struct listing_printer printer = {
		out,
		annotation,
		options,
		.figures_width = figure_width(options) * (int)annotation->events.count,
		.address_width = compact_layout_of(&annotation->listing, true).label_width + 2,
	};
	AUTO_FREE listing_rows rows = {};

	TRY(listing_rows_make(annotation, &rows));
	print_head(&printer, mapping);
	vector_for_each(row, &rows) {
		if (row->kind == ROW_INSTRUCTION) {
			print_instruction(&printer, row->instruction);
		} else {
			print_margin(&printer, " ");
			print_note_row(out, annotation, row, -LINE_NUMBER_WIDTH);
		}
		buffer_char(out, '\n');
	}
	return NULL;
}

/* A line of the summary. As in perf, it is the innermost, and only warm instructions count. */
struct summary_line {
	const struct source_frame *place;
	double percents[];
};

static int compare_summary_lines(const void *left, const void *right)
{
	const struct summary_line *a = *(struct summary_line *const *)left;
	const struct summary_line *b = *(struct summary_line *const *)right;

	return COMPARE(b->percents[0], a->percents[0]) ?: COMPARE(a->place, b->place);
}

struct error *print_line_summary(struct buffer *out, const struct annotation *annotation,
				 const struct profile_mapping *mapping)
{
	const struct listing *listing = &annotation->listing;
	CLEANUP(arena_deinit) struct arena arena = {};
	AUTO_FREE VECTOR(struct summary_line *) lines = {};
	size_t columns = annotation->events.count;

	for (u32 index = 0; index < listing->instructions.count; index++) {
		const struct source_frame *place =
			listing_line(listing, &listing->instructions.items[index]);
		size_t i = 0;

		if (!place || heat_of(annotation_heat(annotation, index)) == HEAT_COLD)
			continue;
		while (i < lines.count && !same_line(lines.items[i]->place, place))
			i++;
		if (i == lines.count) {
			struct summary_line *line =
				arena_alloc(&arena, sizeof(*line) + columns * sizeof(double));

			TRY_ALLOC(line && vector_push(&lines, line));
			line->place = place;
		}
		for (size_t column = 0; column < columns; column++)
			lines.items[i]->percents[column] +=
				annotation_percent(annotation, index, column);
	}
	vector_sort(&lines, compare_summary_lines);
	buffer_printf(out, "\nSorted summary for file %s\n%s\n\n", mapping->path,
		      "----------------------------------------------");
	if (!lines.count)
		buffer_printf(out, " Nothing higher than %.1f%%\n", WARM_SHARE);
	vector_for_each(line, &lines) {
		for (size_t column = 0; column < columns; column++)
			buffer_printf(out, " %7.2f", (*line)->percents[column]);
		buffer_char(out, ' ');
		print_place(out, &annotation->annotator->options, (*line)->place->file,
			    (*line)->place->line);
		buffer_char(out, '\n');
	}
	return NULL;
}
