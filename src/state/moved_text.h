/*
 * Programs copy their code into anonymous memory at its own address, to get huge pages for it.
 * The kernel reports only a new mapping, which looks like a JIT compiler's; and since it reports no
 * unmapping, the place may as well be that of a library that was closed. So the file is kept only
 * on one of three signs:
 *
 * - the memory lies in the code of the program itself, which is never closed, and no perf map names
 *   it;
 * - it lies in the code of any file, and begins and ends with huge pages;
 * - it exactly fills the hole between two mappings of one file's code. That is how a process looks
 *   that moved its text before the recording began.
 */
#pragma once

#include "state/jit.h"

/*
 * For a mapping that is about to enter `user`: gives it, or the hole before it, back to its file.
 */
MUST_CHECK struct error *moved_text_restore(const struct jit_process *process, struct space *user,
					    const struct mmap_record *mmap,
					    struct mapping *mapping);
