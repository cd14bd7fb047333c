/*
 * The copies of kallsyms that may describe a recorded kernel. Each is read when first needed and
 * held against the recording: the reference symbol gives the distance by which KASLR moved the
 * core, and only a copy from the recorded boot may speak of anything else. Any thread may call.
 */
#pragma once

#include "base/once.h"
#include "formats/kernel/kallsyms.h"
#include "formats/kernel/kcore.h"
#include "store/unknown.h"

struct kernel_image;
struct module_range;

#define MAX_CACHED_KALLSYMS 16

/* In the order in which they are trusted for modules, which may change within a boot. */
enum source_kind {
	SOURCE_OPTION,		/* --kallsyms or --guestkallsyms */
	SOURCE_KCORE_DIRECTORY, /* the recording's own */
	SOURCE_EMBEDDED,	/* in a record of simpleperf's */
	SOURCE_RUNNING,
	/* The cache's copies with the recorded text address, newest first, and then perf's. */
	SOURCE_CACHED,
	SOURCE_CACHED_KCORE = SOURCE_CACHED + MAX_CACHED_KALLSYMS,
	SOURCE_COUNT,
};

struct kallsyms_source {
	struct once once;
	enum source_kind kind;
	char *path;
	const struct kallsyms *table; /* NULL if there is none, or if it was refused */
	enum unknown_reason reason;   /* why it was refused, where that is worth telling */
	u64 shift;		      /* a recorded address of the core, less the listed one */
	bool same_boot, has_bad_line;
	bool same_modules; /* none that the recording lists lies elsewhere */

	struct kallsyms own_table;
	struct once kcore_once;
	struct kcore *kcore; /* the one beside it */
};

/* NULL if it cannot be used. */
const struct kallsyms_source *kallsyms_source(struct kernel_image *image, enum source_kind kind);
void kallsyms_source_deinit(struct kallsyms_source *source);

/* The cheapest that can name the core, or NULL. */
const struct kallsyms_source *kallsyms_source_for_core(struct kernel_image *image);

/* Why none could. */
enum unknown_reason kallsyms_sources_reason(struct kernel_image *image);

/* Whether the source lists the module's code where the recording puts it. */
bool kallsyms_source_confirms(const struct kernel_image *image,
			      const struct kallsyms_source *source,
			      const struct module_range *range);

/* The first that can be believed about a symbol outside the core at `address`, or NULL. */
const struct kallsyms_source *kallsyms_source_listing(struct kernel_image *image, u64 address,
						      struct kallsyms_match *match);

/* From the kcore beside a source. They return how many bytes they got. */
size_t kallsyms_source_read(struct kernel_image *image, enum source_kind kind, u64 address,
			    void *code, size_t size);
size_t kallsyms_sources_read_core(struct kernel_image *image, u64 address, void *code, size_t size);

/* Has the running kernel's read in the background, if nothing better is in sight. */
void kallsyms_sources_prefetch(struct kernel_image *image, bool for_modules);
