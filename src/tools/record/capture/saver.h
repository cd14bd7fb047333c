/*
 * Hashes files and copies them into the cache, on threads of its own. Each call returns at once,
 * and copies what it needs of its arguments; the jobs are done in order. Any thread may call.
 */
#pragma once

#include "formats/elf/elf_file.h"
#include "tools/record/capture/allowance.h"
#include "tools/record/capture/amendments.h"
#include "tools/record/capture/capture.h"

struct saver;

/* What the parts of the capture work with. All is borrowed. */
struct capture_services {
	const struct capture_options *options;
	struct allowance *allowance;
	struct amendments *amendments;
	struct saver *saver;
};

/* A mapped file. The saver takes over the descriptors, which are from the allowance, or -1. */
struct saver_file {
	struct change change;	  /* without `fd`, the saver opens the file by this mapping */
	struct build_id build_id; /* none if it is to be saved under its hash */
	u64 version;		  /* see mapped_file_version(); 0 if it is not known */
	bool lacked_descriptor;
	int fd, root_fd; /* the latter where its process sees other files than we do */
};

/* NULL when memory runs out. `services->saver` is not used. */
struct saver *saver_create(const struct capture_services *services);

/* Finishes all jobs, and says so if they have added much to the cache. */
void saver_destroy(struct saver *saver);

/* Waits for the jobs so far. */
void saver_wait(struct saver *saver);

/* Amends a mapping of a file that has no build ID with the hash of its contents. */
void saver_amend_with_hash(struct saver *saver, const struct saver_file *file);

/* Puts the file and its debug files in the cache. */
void saver_save(struct saver *saver, const struct saver_file *file);

/* Takes over the image. */
void saver_save_vdso(struct saver *saver, const char *name, struct elf_file *image);

/* Copies a perf map or jitdump as it is now. Takes over `fd`, which is from the allowance. */
void saver_save_jit(struct saver *saver, s32 pid, const char *path, const struct build_id *label,
		    int fd);

/* Says which kernel is recorded, before any other call. */
void saver_note_kernel(struct saver *saver, const struct mmap_record *text);

/* Saves /proc/kallsyms, unless the cache has it for this boot and these modules. */
void saver_save_kallsyms(struct saver *saver);
