/*
 * The kernel in the build ID cache. perf keeps one kallsyms for each build, which fits only the
 * boot that it came from. Beside it we keep one for each layout, named after the address of the
 * kernel's text, which a recording states, and a hash of where the modules are. Any thread may
 * call.
 */
#pragma once

#include "store/cache/cache.h"

/*
 * Sets `path` to the kernel's `index`th candidate; false past the last. First come the copies
 * whose text is at `text_address`, newest first, and then perf's. The caller checks each against
 * the recording's modules.
 */
bool cache_find_kallsyms(const char *root, const struct build_id *id, u64 text_address,
			 size_t index, struct buffer *path);

/*
 * Adds /proc/kallsyms; `id` is the running kernel's. Given the address that the kernel's MMAP
 * record holds in its offset, it reads nothing if this layout is there already; with 0 it finds the
 * address itself. Hidden addresses are never stored: that is ERROR_NOT_FOUND.
 */
MUST_CHECK struct error *cache_add_running_kallsyms(const char *root, const struct build_id *id,
						    u64 text_address);

/* The same for the contents of any kallsyms. */
MUST_CHECK struct error *cache_add_kallsyms(const char *root, const struct build_id *id,
					    struct bytes contents);

/*
 * What shows that a copy is damaged, as a clause; NULL if nothing does. A copy that a user brought
 * may lack `_etext` or its last newline, but the running kernel's must be `whole`.
 */
const char *cache_kallsyms_damage(const char *path, bool whole);
const char *kallsyms_damage(struct bytes kallsyms, bool whole);

/* Whether a member's name is that of a kallsyms whose text lies elsewhere. */
bool cache_is_of_other_boot(const char *member, u64 text_address);

/*
 * Adds an extract of `kcore`, with the kallsyms and modules beside it. Unless `again`, not if there
 * is one with the same symbols.
 */
MUST_CHECK struct error *cache_add_kcore(const char *root, const char *kcore, bool again);

bool is_kcore_extract_file(const char *name);
