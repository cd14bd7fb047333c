#include "views/annotate/text.h"

#include "views/source_text.h"
#include "views/units.h"

#define FIGURE_WIDTH 8
#define PERIOD_WIDTH 12
#define MNEMONIC_WIDTH 6
#define LINE_NUMBER_WIDTH 6

int figure_width(const struct annotate_options *options)
{
	return options->figure == SHOW_PERIOD ? PERIOD_WIDTH : FIGURE_WIDTH;
}

const char *figure_heading(const struct annotate_options *options)
{
	static const char *const headings[] = { "Percent", "Period", "Samples" };

	return headings[options->figure];
}

void print_figure(struct buffer *out, const struct annotate_options *options, struct count count,
		  double percent, int width)
{
	if (options->figure != SHOW_PERCENT)
		buffer_decimal(out, options->figure == SHOW_PERIOD ? count.period : count.samples,
			       width);
	else if (percent == 0) /* most are, and printf is slow */
		buffer_padded(out, "0.00", width);
	else
		buffer_printf(out, "%*.2f", width, percent);
}

const char *percent_type_name(const struct annotate_options *options)
{
	if (options->global)
		return options->hits ? "global hits" : "global period";
	return options->hits ? "local hits" : "local period";
}

void print_event_names(struct buffer *out, const struct profile *profile, struct event_set events)
{
	const struct profile_event *first = &profile->events.items[events.events[0]];
	const struct profile_event *leader = &profile->events.items[first->leader];
	bool is_group = events.is_group && leader->group_size >= MAX(events.count, (size_t)2);

	if (is_group)
		buffer_printf(out, "%s { ", event_group_title(leader));
	for (size_t i = 0; i < events.count; i++)
		buffer_printf(out, "%s%s", i ? ", " : "",
			      profile->events.items[events.events[i]].name);
	buffer_string(out, is_group ? " }" : "");
}

void print_place(struct buffer *out, const struct annotate_options *options, const char *path,
		 u32 line)
{
	buffer_printable(out, !path ? "??" : options->full_paths ? path : base_name(path));
	buffer_char(out, ':');
	buffer_decimal(out, line, 0);
}

void print_file_state(struct buffer *out, const struct source_file *file)
{
	const char *caveat = source_state_caveat(file->state);

	buffer_printable(out, file->path);
	if (caveat)
		buffer_printf(out, " %s", caveat);
}

static void print_target_name(struct buffer *out, const struct reference *target)
{
	buffer_printable(out, target->name);
	if (target->offset) {
		buffer_string(out, "+0x");
		buffer_hex(out, target->offset, 0);
	}
}

static void print_mnemonic(struct buffer *out, const struct listed_instruction *listed, int width)
{
	buffer_padded(out, listed->mnemonic, *listed->operands ? -width : 0);
	if (*listed->operands)
		buffer_char(out, ' ');
}

/* Whether the operands end with the target's own address. */
static bool spells_target(const struct listed_instruction *listed)
{
	return listed->target_end && !strchr(listed->operands + listed->target_start, '(');
}

static void print_target_after(struct buffer *out, const struct listed_instruction *listed)
{
	if (listed->instruction.target_kind && !spells_target(listed)) {
		buffer_string(out, "        # ");
		buffer_hex(out, listed->instruction.target, 0);
	}
	if (listed->target.name) {
		buffer_string(out, " <");
		print_target_name(out, &listed->target);
		buffer_char(out, '>');
	}
}

void print_full_instruction(struct buffer *out, const struct listed_instruction *listed)
{
	print_mnemonic(out, listed, MNEMONIC_WIDTH);
	buffer_string(out, listed->operands);
	print_target_after(out, listed);
}

/* It begins as perf's does, and goes on with the counts themselves. */
void print_branch_counts(struct buffer *out, const struct annotation *annotation, u32 index)
{
	if (!annotation->branches)
		return;

	const struct branch_counts *counts = &annotation->branches[index];
	bool leaves = counts->taken ||
		      (counts->passes &&
		       annotation->listing.instructions.items[index].instruction.conditional);

	if (counts->passes_entered || leaves)
		buffer_string(out, "  #");
	if (counts->passes_entered)
		buffer_printf(out, " +%.2f%%", percent_of(counts->passes_entered, counts->passes));
	if (leaves && counts->passes)
		buffer_printf(out, " -%.2f%%", percent_of(counts->passes_taken, counts->passes));
	if (counts->taken)
		buffer_printf(out, " (p:%.2f%%)",
			      percent_of(counts->taken - counts->mispredicted, counts->taken));
	if (leaves)
		buffer_printf(out, " taken %" PRIu64, counts->taken);
}

static int hex_width(u64 value)
{
	return (64 + 3 - __builtin_clzll(value | 1)) / 4;
}

struct compact_layout compact_layout_of(const struct listing *listing, bool addresses)
{
	struct compact_layout layout = {
		.label_width = hex_width(listing->code.size + (addresses ? listing->address : 0)),
		.addresses = addresses,
	};

	vector_for_each(listed, &listing->instructions) {
		if (!strchr(listed->mnemonic, ' '))
			layout.mnemonic_width =
				MAX(layout.mnemonic_width, (int)strlen(listed->mnemonic));
	}
	return layout;
}

void print_compact_figures(struct buffer *out, const struct annotation *annotation, u32 index)
{
	const struct annotate_options *options = &annotation->annotator->options;
	size_t columns = annotation->events.count;
	u64 samples = 0;

	for (size_t i = 0; index != NO_INSTRUCTION && i < columns; i++)
		samples |= annotation_self(annotation, index)[i].samples;
	if (!samples)
		buffer_repeat(out, ' ', columns * figure_width(options));
	for (size_t i = 0; samples && i < columns; i++) {
		print_figure(out, options, annotation_self(annotation, index)[i],
			     annotation_percent(annotation, index, i), figure_width(options) - 1);
		buffer_char(out, ' ');
	}
}

static u64 label_of(const struct listing *listing, struct compact_layout layout, u64 address)
{
	return address - (layout.addresses ? 0 : listing->address);
}

void print_compact_label(struct buffer *out, const struct listing *listing,
			 struct compact_layout layout, u32 index)
{
	const struct listed_instruction *listed = &listing->instructions.items[index];

	if (!layout.addresses && !listed->is_jumped_to) {
		buffer_repeat(out, ' ', layout.label_width + strlen(" : "));
		return;
	}
	buffer_hex(out, label_of(listing, layout, listed->instruction.address),
		   layout.label_width + 1);
	buffer_string(out, ": ");
}

const char *direction_sign(const struct listing *listing, u32 index, bool ascii)
{
	static const char *const signs[][4] = { { "↑ ", "↓ ", "→ ", "← " },
						{ "^ ", "v ", "> ", "< " } };
	const struct listed_instruction *listed = &listing->instructions.items[index];
	enum transfer transfer = listed->instruction.transfer;

	if (listed->jumps_to != NO_INSTRUCTION)
		return signs[ascii][listed->jumps_to > index];
	if (transfer == TRANSFER_CALL || transfer == TRANSFER_JUMP)
		return signs[ascii][2];
	return transfer == TRANSFER_RETURN ? signs[ascii][3] : "  ";
}

void print_compact_instruction(struct buffer *out, const struct annotation *annotation,
			       struct compact_layout layout, u32 index)
{
	const struct listing *listing = &annotation->listing;
	const struct listed_instruction *listed = &listing->instructions.items[index];
	bool is_local = listed->jumps_to != NO_INSTRUCTION;

	print_mnemonic(out, listed, layout.mnemonic_width);
	if (!listed->target_end || !(is_local || listed->target.name)) {
		buffer_string(out, listed->operands);
		print_target_after(out, listed);
	} else {
		buffer_append(out, listed->operands, listed->target_start);
		if (is_local)
			buffer_hex(out, label_of(listing, layout, listed->instruction.target), 0);
		else
			print_target_name(out, &listed->target);
		buffer_string(out, listed->operands + listed->target_end);
	}
	print_branch_counts(out, annotation, index);
}

void print_line_totals(struct buffer *out, const struct line_counts *counts)
{
	buffer_string(out, " for ");
	print_event_names(out, counts->annotator->functions.profile, counts->events);
	buffer_printf(out, " (%" PRIu64 " samples, %" PRIu64 " with calls, percent: %s)",
		      counts->self[0].samples, counts->total[0].samples,
		      percent_type_name(&counts->annotator->options));
}

void print_line_heading(struct buffer *out, const struct line_counts *counts)
{
	int width = figure_width(&counts->annotator->options);

	for (size_t i = 0; i < counts->events.count; i++) {
		buffer_padded(out, "Total", width);
		buffer_padded(out, "Self", width);
	}
	buffer_padded(out, "Line", LINE_NUMBER_WIDTH + 1);
}

void print_line_figures(struct buffer *out, const struct line_counts *counts,
			const struct count *self, const struct count *total)
{
	const struct annotate_options *options = &counts->annotator->options;
	const struct count *rows[] = { total, self };

	for (size_t i = 0; i < counts->events.count * ARRAY_SIZE(rows); i++) {
		const struct count *row = rows[i % ARRAY_SIZE(rows)];
		size_t column = i / ARRAY_SIZE(rows);

		if (row && row[column].samples)
			print_figure(out, options, row[column], line_percent(counts, row, column),
				     figure_width(options));
		else
			buffer_repeat(out, ' ', figure_width(options));
	}
}

void print_line_text(struct buffer *out, const struct counted_line *line)
{
	const char *text = source_file_line(line->file, line->number);

	buffer_decimal(out, line->number, LINE_NUMBER_WIDTH + 1);
	if (text && *text) {
		buffer_string(out, "  ");
		print_source_text(out, text, TABS_EXPANDED);
	}
}
