/*
 * Kernel modules as objects. A kallsyms of the recorded boot gives their names, and the .ko file
 * gives what kallsyms lacks: sizes and DWARF. Either does without the other.
 */
#pragma once

#include "symbols/kernel/image.h"

/* From a mapping record, on the thread that reads the records. Offsets count from its start. */
MUST_CHECK struct error *module_get(struct kernel_image *image, const char *path,
				    const struct build_id *build_id, u64 start, u64 end,
				    struct object **object);

/* One that only `source` knows of. Its offsets are addresses. */
MUST_CHECK struct error *module_get_unrecorded(struct kernel_image *image,
					       const struct kallsyms_source *source,
					       const char *name, struct object **object);

/* Lives as long as the object. */
const struct module_range *module_range_of(const struct object *object);
