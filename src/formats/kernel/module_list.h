/* The loaded modules, as /proc/modules or a copy of it lists them. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/build_id.h"
#include "base/vector.h"

#define RUNNING_MODULES "/proc/modules"

struct loaded_module {
	const char *name;
	u64 address; /* 0 if the kernel hides it */
	u64 size;    /* since Linux 6.4 this includes data that lies elsewhere */
};

/* All zeros is empty. */
struct module_list {
	VECTOR(struct loaded_module) modules; /* by address */
	struct arena arena;
};

/* `path` is for messages. */
MUST_CHECK struct error *module_list_parse(struct module_list *list, struct bytes contents,
					   const char *path);
MUST_CHECK struct error *module_list_read(struct module_list *list, const char *path);
void module_list_deinit(struct module_list *list);

/* Appends the kernel's name for the module that a mapping calls "/a/b-c.ko.xz" or "[b_c]". */
void module_name_from_path(const char *path, struct buffer *name);

/* None if the running kernel has no such module. */
struct build_id running_module_build_id(const char *name);
