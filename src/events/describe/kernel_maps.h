/* The running kernel's text and modules, as the mappings that a recording describes them by. */
#pragma once

#include "base/interner.h"
#include "events/host/host.h"
#include "formats/kernel/module_list.h"
#include "formats/perfdata/sideband.h"

#define KERNEL_PID (-1)

/* False if the kernel hides its addresses. */
bool kernel_text_mapping(const struct host *host, struct mmap_record *mapping);

/* Where each module's file is, read on first use. All zeros is empty; one thread at a time. */
struct module_files {
	bool read;
	struct interner names;
	VECTOR(const char *) paths;
	struct arena arena;
};

void module_files_deinit(struct module_files *files);

/* Those whose address is shown; none if the kernel has no modules. */
void kernel_read_modules(struct module_list *list);

/* For a module of `list`. The path lives as long as `files`; false without memory. */
MUST_CHECK bool kernel_module_mapping(const struct host *host, struct module_files *files,
				      const struct module_list *list,
				      const struct loaded_module *module,
				      struct mmap_record *mapping);
