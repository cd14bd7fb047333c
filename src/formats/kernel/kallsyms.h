/*
 * This folder reads what a kernel tells of itself in /proc, live or from a copy: its symbols
 * (kallsyms_reader.h gives the lines, and this header a table), its modules (module_list.h) and its
 * memory (kcore.h). Whether they are those of the recorded kernel is for the layers above to judge.
 *
 * In the table, the core image and everything loaded later are kept apart, since a copy from
 * another boot is good for the one and not for the other. It is immutable once read.
 */
#pragma once

#include <stdatomic.h>

#include "base/buffer.h"
#include "base/floor_index.h"
#include "base/interner.h"
#include "formats/kernel/kallsyms_reader.h"

#define SMALLEST_PAGE UINT64_C(4096)

struct kallsyms_symbol {
	u64 address;
	u32 name;	/* its place in `names` */
	u32 owner : 24; /* of a loaded symbol: its number in `owners` */
	u32 type : 8;
};

typedef VECTOR(struct kallsyms_symbol) kallsyms_symbols;

/* Where a module's code begins and ends; both are zero if it lists none. */
struct kallsyms_owner {
	u64 first_code, last_code;
};

/* All zeros is empty. */
struct kallsyms {
	kallsyms_symbols core, loaded; /* by address; aliases keep the file's order */
	struct floor_index core_index;
	struct buffer names;
	struct interner owner_names;
	VECTOR(struct kallsyms_owner) owners;
	size_t hidden; /* symbols listed with the address zero */
};

struct kallsyms_limits {
	size_t max_lines; /* 0 for all */
	const atomic_bool *cancelled;
};

struct kallsyms_match {
	const char *name;
	const char *owner; /* NULL in the core image */
	u64 start, size;
	bool is_data;
};

/* Gives ERROR_STOP if it was cancelled. */
MUST_CHECK struct error *kallsyms_read(struct kallsyms *table, struct kallsyms_reader *reader,
				       struct kallsyms_limits limits);
MUST_CHECK struct error *kallsyms_parse(struct kallsyms *table, struct bytes contents);
void kallsyms_deinit(struct kallsyms *table);

static inline const char *kallsyms_name(const struct kallsyms *table,
					const struct kallsyms_symbol *symbol)
{
	return table->names.data + symbol->name;
}

static inline const char *kallsyms_owner_name(const struct kallsyms *table,
					      const struct kallsyms_symbol *symbol)
{
	return (const char *)table->owner_names.keys.items[symbol->owner].data;
}

/* What kptr_restrict leaves: names, all at the address zero. */
static inline bool kallsyms_is_restricted(const struct kallsyms *table)
{
	return table->hidden && !table->core.count && !table->loaded.count;
}

/* Of a symbol of the core image; 0 if there is none. Takes linear time. */
u64 kallsyms_address_of(const struct kallsyms *table, const char *name);

/* NULL if the table lists no code of that module. */
const struct kallsyms_owner *kallsyms_module(const struct kallsyms *table, const char *name);

/* Whether an owner is one under which the kernel lists generated code, not a module. */
bool kallsyms_owner_is_generated(const char *owner);

bool kallsyms_find_core(const struct kallsyms *table, u64 address, struct kallsyms_match *match);

/* Starts one of the reads of that, each of which needs the one before. */
void kallsyms_prefetch_core(const struct kallsyms *table, u64 address, unsigned int step);

/*
 * The file has no sizes, so nothing says where a module's last symbol ends. It is taken to reach
 * `limit` if the caller knows one, and else the end of the page after its own.
 */
bool kallsyms_find_loaded(const struct kallsyms *table, u64 address, u64 limit,
			  struct kallsyms_match *match);
