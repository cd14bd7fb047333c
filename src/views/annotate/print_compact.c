/* The layout of `perf annotate --stdio2`, which is that of its browser. */
#include "views/annotate/print.h"
#include "views/annotate/text.h"

#define LINE_NUMBER_WIDTH 4

static void print_head(struct buffer *out, const struct annotation *annotation,
		       const struct profile_mapping *mapping, const struct recording *recording)
{
	const struct event *leader = recording->events.list.items[annotation->events.events[0]];
	struct count sum = {};

	for (size_t i = 0; i < annotation->events.count; i++)
		count_add(&sum, annotation->sums[i]);
	buffer_printf(out, "Samples: %" PRIu64 "  of event%s '", sum.samples,
		      annotation->events.count > 1 ? "s" : "");
	print_event_names(out, annotation->annotator->functions.profile, annotation->events);
	buffer_string(out, "', ");
	if (leader->attr.flags & ATTR_FREQ)
		buffer_printf(out, "%" PRIu64 " Hz, ", leader->attr.sample_period);
	buffer_printf(out, "Event count (approx.): %" PRIu64 ", [percent: %s]\n%s() %s\n",
		      sum.period, percent_type_name(&annotation->annotator->options),
		      annotation->listing.range.name, mapping->path);
}

struct error *print_compact(struct buffer *out, const struct annotation *annotation,
			    const struct profile_mapping *mapping,
			    const struct recording *recording)
{
	const struct listing *listing = &annotation->listing;
	struct compact_layout layout = compact_layout_of(listing, false);
	const char *heading = figure_heading(&annotation->annotator->options);
	AUTO_FREE listing_rows rows = {};

	TRY(listing_rows_make(annotation, &rows));
	print_head(out, annotation, mapping, recording);
	vector_for_each(row, &rows) {
		u32 index = row->kind == ROW_INSTRUCTION ? row->instruction : NO_INSTRUCTION;
		bool has_figures =
			index != NO_INSTRUCTION && annotation_heat(annotation, index) > 0;
		size_t start = out->size;

		/* As in perf, the heading stands where the first row has no figure. */
		if (row == rows.items && has_figures)
			buffer_printf(out, "%s\n", heading);
		print_compact_figures(out, annotation, index);
		if (row == rows.items && !has_figures && !out->failed)
			memcpy(out->data + start, heading, strlen(heading));
		if (index == NO_INSTRUCTION) {
			print_note_row(out, annotation, row, LINE_NUMBER_WIDTH);
		} else {
			print_compact_label(out, listing, layout, index);
			buffer_string(out, direction_sign(listing, index, false));
			print_compact_instruction(out, annotation, layout, index);
		}
		buffer_char(out, '\n');
	}
	return NULL;
}
