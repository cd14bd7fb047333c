/* C++, Rust, D, OCaml and Java names as people write them. Any thread may call. */
#pragma once

#include "base/buffer.h"
#include "symbols/options.h"

enum demangling {
	DEMANGLE_NOTHING,
	DEMANGLE_NAMES,
	DEMANGLE_PARAMETERS,
};

static inline enum demangling demangling_of(const struct symbol_options *options)
{
	if (options->no_demangle)
		return DEMANGLE_NOTHING;
	return options->parameter_lists ? DEMANGLE_PARAMETERS : DEMANGLE_NAMES;
}

/* A quick test: if it is false, demangle() is too. */
bool may_be_mangled(const char *name);

/* Appends the readable form. False, with nothing appended, if `name` is to be shown as it is. */
bool demangle(const char *name, enum demangling style, struct buffer *readable);
