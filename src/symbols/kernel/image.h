/*
 * A recorded kernel. As an object it is the core image, and its offsets are addresses. It also
 * answers for addresses that no record maps, such as those of a module that was loaded later.
 * Any thread may call, but for the functions that take a record's word.
 */
#pragma once

#include "symbols/kernel/bpf_programs.h"
#include "symbols/kernel/sources.h"
#include "symbols/kernel/vmlinux.h"

#define HOST_KERNEL_NAME "[kernel.kallsyms]"
#define GUEST_KERNEL_NAME "[guest.kernel.kallsyms]"

#define MAX_IMAGE_SIZE (256 * MIB)

/* Where the recording puts a module. */
struct module_range {
	const char *name;
	u64 start, end;
};

struct kernel_image {
	struct object object;

	/* From the kernel's mapping record; all zero if there is none. */
	bool recorded;
	u64 start, end;
	char reference[32];    /* a symbol, such as "_text" */
	u64 reference_address; /* where it was; 0 if the kernel hid that */

	const char *listed_path; /* its name in the build ID table, or NULL */

	/* Those that were loaded when the recording began. Under the catalog's lock. */
	VECTOR(struct module_range) first_modules;

	struct kallsyms_source sources[SOURCE_COUNT];
	struct vmlinux vmlinux;
	struct bpf_programs bpf;

	struct once decided;
	const struct kallsyms_source *core_source; /* NULL if vmlinux names the core, or nothing */
	enum unknown_reason reason;		   /* why nothing does */
};

static inline struct kernel_image *kernel_image_of(struct object *object)
{
	return container_of(object, struct kernel_image, object);
}

/* A guest's has its process ID before the closing bracket. */
static inline bool kernel_is_image_path(const char *path)
{
	return starts_with(path, "[kernel.kallsyms") || starts_with(path, "[guest.kernel");
}

/* The recording gives neither a build ID nor a release, as when the recorder was killed. */
static inline bool kernel_image_is_nameless(const struct kernel_image *image)
{
	const struct recording *recording = image->object.catalog->recording;

	return !image->object.identity.build_id.size &&
	       !(recording && recording->environment.os_release);
}

/* With a NULL `mmap`: the kernel of a recording that says nothing about it. */
MUST_CHECK struct error *kernel_image_get(struct catalog *catalog, bool guest,
					  const struct mmap_record *mmap,
					  struct kernel_image **image);

/* Names an address in a module or in generated code that kallsyms lists and no record does. */
bool kernel_image_find_unrecorded(struct kernel_image *image, u64 address,
				  struct symbol_match *match);

/* The run-time address of a symbol of the core; 0 if it is not known. Takes linear time. */
u64 kernel_image_address_of(struct kernel_image *image, const char *name);
