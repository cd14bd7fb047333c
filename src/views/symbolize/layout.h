/*
 * The answers of `symbolize` as text, in the layouts of llvm-symbolizer and of binutils' addr2line.
 * Programs parse these, so they are followed to the byte, down to how each says "unknown". Any
 * thread may print.
 */
#pragma once

#include "tools/symbolize/answer.h"

enum answer_style {
	STYLE_LLVM,
	STYLE_GNU, /* LLVM's idea of addr2line, which differs from the next in small ways */
	STYLE_BINUTILS,
	STYLE_JSON,
};

struct answer_layout {
	enum answer_style style;
	bool addresses, functions, pretty, verbose;
	bool in_array; /* the JSON objects are one array, and not one line each */
};

/* For every style but JSON. */
void answer_print_text(const struct answer_layout *layout, const struct answer *answer,
		       struct buffer *out);

void answer_print_json(const struct answer_layout *layout, const struct answer *answer,
		       struct buffer *out);

/* Follows the last answer of an array. */
void answer_end_json_array(const struct answer_layout *layout, struct buffer *out);
