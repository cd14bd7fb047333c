/*
 * What is said to one request. The imitated programs differ in which name the physical function
 * gets, and in what is left of a chain of inlined calls when only one frame is wanted.
 */
#pragma once

#include "tools/symbolize/modules.h"
#include "tools/symbolize/request.h"

enum function_naming {
	NAME_NOTHING,
	NAME_SHORT, /* as declared, without scope or parameters */
	NAME_LINKAGE,
};

enum path_style {
	PATH_FULL,
	PATH_RELATIVE, /* to the directory of the compilation */
	PATH_BASE_NAME,
};

struct answer_options {
	enum dialect dialect;
	enum function_naming naming;
	enum path_style paths;
	bool inlines;
	/* Without inlines, the frame has the innermost function's name, not the physical one's. */
	bool names_innermost;
	bool with_starts; /* fill in where each function starts */
	bool skips_line_zero;
	const char *section;
	u64 adjustment; /* is taken off each address */
};

/* What is not known is NULL or 0. */
struct answer_frame {
	const char *function, *file;
	u32 line, column, discriminator;
	bool is_approximate; /* the line is that of earlier code */
	struct source_declaration start;
};

struct answer {
	size_t number; /* of the request, from zero */
	struct request request;
	struct module *module; /* NULL if the request names none */
	const char *symbol;    /* the request's, as a string; NULL if it gives an address */

	/* For code, innermost first; for a symbol, one for each place with its name. */
	struct {
		const struct answer_frame *items;
		size_t count;
	} frames;
	struct {
		const char *name, *file;
		u64 start, size;
		u32 line;
	} data;
	struct {
		const struct source_local *items;
		size_t count;
	} locals;
};

/* One thread's working memory. All zeros is ready. */
struct answerer {
	struct symbolization found;
	VECTOR(struct answer_frame) frames;
	source_locals locals;
	struct arena arena; /* holds what answers point to */
};

/* Fills in all but the answer's first three members, which are the only ones set. */
MUST_CHECK struct error *answer_find(struct answerer *answerer, struct answer *answer,
				     const struct answer_options *options);

/* Ends the life of its answers. It is ready again afterwards. */
void answerer_deinit(struct answerer *answerer);
