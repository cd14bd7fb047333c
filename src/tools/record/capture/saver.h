/* Jobs for the threads that hash and copy. Each returns at once; they are done in order. */
#pragma once

#include "tools/record/capture/state.h"

/* Amends a mapping of a file that has no build ID with the hash of its contents. */
void saver_amend_with_hash(struct capture *capture, struct captured_file *file,
			   const struct change *change);

/* Puts the file and its debug files in the cache, and closes it. */
void saver_save(struct capture *capture, struct captured_file *file);

/* Closes and frees it. */
void saver_discard(struct capture *capture, struct captured_file *file);

/* Copies the file as it is now; the caller keeps it. */
void saver_save_jit(struct capture *capture, const struct jit_file *file);

/* Saves /proc/kallsyms, unless the cache has it for this boot and these modules. */
void saver_save_kallsyms(struct capture *capture);
