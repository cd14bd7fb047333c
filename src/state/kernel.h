/*
 * A kernel's addresses, as independent layers with no assumed order in memory. Only records change
 * a layout; loading symbols never does.
 */
#pragma once

#include "state/unloaded.h"
#include "symbols/catalog.h"

/* All zeros is empty. The threading rules are those of struct space. */
struct kernel_layout {
	struct space ksymbols, modules, image; /* searched in this order */
	struct unloaded unloaded;	       /* lies right above the image */
	struct space pokes;
	struct kernel_image *kernel;
};

/* Gives a layout whatever holds before any record, such as a guest's from the options. */
MUST_CHECK struct error *kernel_layout_init(struct kernel_layout *layout, struct catalog *catalog,
					    bool guest);

/* For RECORD_MMAP and RECORD_MMAP2 in kernel mode, RECORD_KSYMBOL and RECORD_TEXT_POKE. */
MUST_CHECK struct error *kernel_layout_apply(struct kernel_layout *layout, struct catalog *catalog,
					     const struct record *record);

/*
 * Nearly every address has a mapping, since only symbols can tell of a module that was loaded after
 * the recording began. Where they do not, the look-up gives UNKNOWN_UNMAPPED.
 */
const struct mapping *kernel_layout_find(const struct kernel_layout *layout, u64 address);
size_t kernel_layout_read_code(const struct kernel_layout *layout, u64 address, void *code,
			       size_t size);

struct kernel_layout kernel_layout_copy(const struct kernel_layout *layout);
void kernel_layout_release(struct kernel_layout *layout);
