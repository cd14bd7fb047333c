/* Annotations as text or JSON. */
#pragma once

#include "views/annotate/line_counts.h"
#include "views/annotate/rows.h"
#include "views/json.h"

enum annotate_format {
	ANNOTATE_FULL,
	ANNOTATE_COMPACT,
	ANNOTATE_LINES,
	ANNOTATE_JSON,
};

/* Which functions to show, and for which events. */
struct annotate_request {
	const struct recording *recording;
	const char *symbol; /* a name or an address; NULL for every function that has samples */
	const char *file;   /* show this file's lines, and no functions */
	double percent_limit;
	VECTOR(struct event_set) tables;
	enum annotate_format format;
	bool skip_missing; /* say nothing of functions without code */
	unsigned int jobs;
};

/*
 * The functions that the request chooses, hottest first. Sets `limited` if its limit left any out:
 * that it leaves none is no failure.
 */
MUST_CHECK struct error *annotate_choose(const struct annotator *annotator,
					 const struct annotate_request *request,
					 struct event_set events, ranked_functions *chosen,
					 bool *limited);

/* The request's symbol if that was only inlined into this chosen function, and else NULL. */
const char *annotate_inlined_name(const struct annotate_request *request,
				  const struct code_range *function);

/* The error for a symbol that chooses nothing. */
MUST_CHECK struct error *annotate_no_samples(const struct annotate_request *request);

/* Warns of the functions that it cannot show, and fails if it can show none. */
MUST_CHECK struct error *annotate_print(struct annotator *annotator,
					const struct annotate_request *request, struct sink sink);

/* print_full.c, print_compact.c, print_lines.c */
MUST_CHECK struct error *print_full(struct buffer *out, const struct annotation *annotation,
				    const struct profile_mapping *mapping);
MUST_CHECK struct error *print_line_summary(struct buffer *out, const struct annotation *annotation,
					    const struct profile_mapping *mapping);
MUST_CHECK struct error *print_compact(struct buffer *out, const struct annotation *annotation,
				       const struct profile_mapping *mapping,
				       const struct recording *recording);
MUST_CHECK struct error *print_lines(struct buffer *out, struct line_counts *counts,
				     const char *title);

/* print_json.c. These write members of an object that is open. docs/annotate.md has the format. */
void json_annotation(struct json *json, const struct annotation *annotation);
void json_line_counts(struct json *json, const struct line_counts *counts);
