/* The pieces of text that the printers and the browser have in common. */
#pragma once

#include "views/annotate/annotation.h"
#include "views/annotate/line_counts.h"

/* The columns that one figure takes, and their heading. */
int figure_width(const struct annotate_options *options);
const char *figure_heading(const struct annotate_options *options);
void print_figure(struct buffer *out, const struct annotate_options *options, struct count count,
		  double percent, int width);

/* Such as "local period". */
const char *percent_type_name(const struct annotate_options *options);

/* The name of one event, or of a group with its members. */
void print_event_names(struct buffer *out, const struct profile *profile, struct event_set events);

/* "file:line" */
void print_place(struct buffer *out, const struct annotate_options *options, const char *path,
		 u32 line);
void print_file_state(struct buffer *out, const struct source_file *file);

/* As objdump writes it, with the target's address and name. */
void print_full_instruction(struct buffer *out, const struct listed_instruction *listed);

/* How often the branch was taken, and how often the instruction was reached by one. */
void print_branch_counts(struct buffer *out, const struct annotation *annotation, u32 index);

/* The layout of --stdio2 and of the browser, where labels and names stand for addresses. */
struct compact_layout {
	int label_width, mnemonic_width;
	bool addresses; /* every instruction has its address, in place of a jump target's offset */
};

struct compact_layout compact_layout_of(const struct listing *listing, bool addresses);
void print_compact_figures(struct buffer *out, const struct annotation *annotation, u32 index);
void print_compact_label(struct buffer *out, const struct listing *listing,
			 struct compact_layout layout, u32 index);
/* An arrow that tells where the instruction leads, and a space. */
const char *direction_sign(const struct listing *listing, u32 index, bool ascii);
void print_compact_instruction(struct buffer *out, const struct annotation *annotation,
			       struct compact_layout layout, u32 index);

/* The view by source. The totals go after the name of what it shows. */
void print_line_totals(struct buffer *out, const struct line_counts *counts);
void print_line_heading(struct buffer *out, const struct line_counts *counts);
void print_line_figures(struct buffer *out, const struct line_counts *counts,
			const struct count *self, const struct count *total);
void print_line_text(struct buffer *out, const struct counted_line *line);
