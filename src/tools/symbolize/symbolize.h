/*
 * The service behind `symbolize`: lines that ask about addresses come in, and answers go out in the
 * same order. Its callers are other programs, such as sanitizers, pprof and perf, which expect the
 * protocol of llvm-symbolizer or of addr2line.
 *
 * A line is parsed into a request (request.h), which names a module: a file or a build ID, opened
 * once (modules.h). The symbolizer that libperfsym also uses then finds the symbol and the frames,
 * and answer.h shapes them as the imitated program would. How an answer is printed is up to the
 * caller.
 *
 * Most callers write one line and wait, so all that has arrived is answered before more is read.
 * When many lines have arrived, several threads share them.
 */
#pragma once

#include "base/buffer.h"
#include "tools/symbolize/answer.h"

struct symbolize_options {
	struct symbol_options symbols;
	unsigned int jobs;
	struct answer_options answers;
	/* The module of all requests, if either is set; otherwise each names its own. */
	const char *path, *build_id;
	bool logs_faults; /* else the printed answers are to tell of them */

	/* Any thread calls `print`. The caller's calls `write`, which empties the text. */
	void (*print)(void *context, const struct answer *answer, struct buffer *text);
	struct error *(*write)(void *context, struct buffer *text);
	void *context;
};

/*
 * Answers `lines`, which end with NULL, or if there are none, those of `fd` up to its end. It is an
 * error if options->path cannot be read; any other fault of a request is part of its answer.
 */
MUST_CHECK struct error *symbolize_run(const struct symbolize_options *options, char *const *lines,
				       int fd);
