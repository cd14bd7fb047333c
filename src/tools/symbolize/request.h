/* One line of input: [CODE|DATA|FRAME] [[FILE:|BUILDID:]MODULE] ADDRESS|SYMBOL[+OFFSET]. */
#pragma once

#include "base/text.h"

/* The program that is imitated. */
enum dialect {
	DIALECT_LLVM,
	DIALECT_LLVM_ADDR2LINE, /* addresses are hex, even without 0x */
	DIALECT_BINUTILS,	/* so they are here, and a line holds nothing else */
};

enum request_kind {
	REQUEST_CODE,
	REQUEST_DATA,
	REQUEST_FRAME, /* a function's local variables */
};

/* Its texts point into the line. */
struct request {
	enum request_kind kind;
	struct text module;
	bool is_build_id;
	bool has_address;
	struct text symbol; /* empty unless it stands in place of an address */
	u64 value;	    /* the address, or the offset from the symbol */
	const char *fault;  /* why the line cannot be understood, or NULL */
};

struct request request_from_line(struct text line, enum dialect dialect, bool names_module);

/* All of `word` as a number in the notation of C, or with 0b or 0o. */
bool request_number(struct text word, u64 *number);
