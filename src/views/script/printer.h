/* What the parts of the script view share. A printer belongs to one worker. */
#pragma once

#include "formats/perfdata/register_names.h"
#include "views/code_reader.h"
#include "views/script/draft.h"
#include "views/script/script.h"
#include "views/script/tracepoints.h"

/* The width of an address, and of the other columns of numbers. */
#define COLUMN_WIDTH 16
#define NAME_FIELDS (FIELD_SYM | FIELD_SYMOFF | FIELD_DSO | FIELD_DSOFF | FIELD_SRCLINE)
#define RECENT_PREFIXES 256

/* Columns that are likely to come again. None are kept while the size is 0. */
struct recent_text {
	char data[63];
	u8 size;
};

static inline void recent_text_print(const struct recent_text *text, struct buffer *out)
{
	char *room = buffer_reserve(out, sizeof(*text));

	/* A constant size takes no call. */
	if (likely(room)) {
		memcpy(room, text, sizeof(*text));
		out->size += text->size;
	}
}

/* Keeps what was printed from `start` on, if it fits. */
static inline void recent_text_keep(struct recent_text *text, const struct buffer *out,
				    size_t start)
{
	text->size = out->failed || out->size - start > sizeof(text->data) ? 0 : out->size - start;
	if (text->size)
		memcpy(text->data, out->data + start, text->size);
}

/* Immutable during a run. */
struct script {
	struct view view;
	struct script_options options;
	const struct session *session;
	struct sink sink;
	struct view shown;		     /* only to tell which records get a line */
	struct trace_formats *trace_formats; /* NULL if there are none */
	struct source_files *sources;
	u64 sample_fields;	 /* of all events */
	bool identifies_records; /* other records than samples say who and when, too */
	size_t event_name_width;
	struct interner stop_at;
	_Atomic u64 *memo_style; /* the first that any printer met */
};

/* How one event's lines look. */
struct layout {
	const struct event *event; /* NULL until it is filled in */
	u64 fields;
	bool call_chains;
	bool may_walk,
		may_take_range; /* as far as the options tell; see chain_walk.h and name_ranges.h */
	struct stack_request stack_request;
	bool has_usual_time; /* as recorded, in microseconds */
	bool from_to;	     /* each sample is one branch */
	struct bytes label;

	/* The columns of the period and the event, as printed last. */
	u64 recent_period;
	struct recent_text recent_columns;
};

struct printer {
	const struct script *script;
	struct resolver *resolver;
	VECTOR(struct layout) layouts; /* by event */
	struct arena arena;
	struct buffer scratch;
	struct draft_entry entry;
	struct buffer own_draft; /* for a line that goes to its event's own stream */

	/* Locations as text: in their memos for the first style met, and here for the others. */
	u64 memo_style;
	struct table other_styles;
	u64 range_style;

	/* Lines' beginnings up to the fraction of a second, as printed last. By thread and CPU. */
	struct recent_prefix {
		const char *comm;
		const struct event *event;
		s32 pid, tid;
		u32 cpu;
		u64 second;
		struct recent_text text;
	} prefixes[RECENT_PREFIXES];

	struct tracepoints *tracepoints; /* made on first use */
	struct code_reader code;

	/* What a line takes from earlier ones; the view is serial if it needs any of these. */
	u64 time_base;
	size_t data_source_width, call_column;
	struct table cgroup_paths;
	struct table last_source; /* by thread: the line of source code that was printed last */
	struct record last_dumped;
};

/* The sample or record being printed. */
struct line {
	struct printer *printer;
	struct layout *layout;
	const struct item *item;
	const struct sample *sample; /* of another record, just the ID */
	struct buffer *out;	     /* a draft, which ends with the printer's entry */
};

static inline bool line_shows(const struct line *line, u64 fields)
{
	return line->layout->fields & fields;
}

static inline enum arch line_arch(const struct line *line)
{
	return line->printer->script->session->recording->environment.arch;
}

static inline const char *line_register_name(const struct line *line, unsigned int number)
{
	const char *name = register_name(line_arch(line), number);

	return name ? name : "unknown";
}

static inline struct location *locate_ip(const struct line *line)
{
	return resolver_locate_sample(line->printer->resolver, line->item, line->sample);
}

struct layout *printer_make_layout(struct printer *printer, const struct event *event);

/* NULL when memory runs out. Valid until the next call. */
static inline struct layout *printer_layout(struct printer *printer, const struct event *event)
{
	if (likely(event->index < printer->layouts.count &&
		   printer->layouts.items[event->index].event))
		return &printer->layouts.items[event->index];
	return printer_make_layout(printer, event);
}

/* prefix.c: who and when. */
void print_prefix(const struct line *line);

/* sample.c */
MUST_CHECK struct error *print_sample(const struct line *line);

/* renderings.c. These follow the fields sym, symoff, dso, dsoff and srcline in `fields`. */
bool has_file_offset(const struct location *location);
void print_symbol(struct buffer *out, const struct location *location, u64 fields);
void print_object(struct buffer *out, const struct location *location, u64 fields);
void print_source_line(const struct line *line, const struct location *location);

/* frames.c */
void print_named_address(const struct line *line, const struct frame *frame);
MUST_CHECK struct error *print_ip(const struct line *line, u64 fields);
MUST_CHECK struct error *print_call_chain(const struct line *line);

/* branches.c */
void print_branch_stack(const struct line *line);

/* records.c, record_text.c */
MUST_CHECK struct error *print_record(struct printer *printer, const struct item *item,
				      struct buffer *out);
MUST_CHECK struct error *describe_record(struct resolver *resolver, const struct item *item,
					 struct buffer *out);

/* dump.c, dump_sample.c */
void print_hex_and_text(struct buffer *out, struct bytes bytes, size_t start, size_t per_line);
MUST_CHECK struct error *dump_record(struct printer *printer, const struct item *item,
				     struct buffer *out);
void dump_sample(const struct line *line);
void dump_sample_fields(const struct line *line);
void dump_sample_place(const struct line *line);

/* instructions.c */
MUST_CHECK struct error *print_instruction(const struct line *line);
MUST_CHECK struct error *print_branch_code(const struct line *line);
MUST_CHECK struct error *print_source_code(const struct line *line,
					   const struct location *location);

/* trace_fields.c: what hardware traces add. */
void print_flags(const struct line *line);
void print_call_indent(const struct line *line);
void print_synth(const struct line *line);
MUST_CHECK struct error *print_trace_error(const struct record *record, struct buffer *out);

/* In the mode that a trace gave it, if any. */
struct frame locate_addr(const struct line *line);
