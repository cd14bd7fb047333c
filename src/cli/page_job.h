/* Makes the page of one or more recordings, for every command that writes one. */
#pragma once

#include "cli/merging.h"
#include "views/page/page.h"

/* The caller fills in the first paragraph, and zeros the rest. */
struct page_job {
	struct merging merging;
	bool source; /* include the lines and instructions of the hottest functions */
	struct source_options sources;

	struct cli *cli;
	struct page_notes notes;
};

/* Reads the recordings and writes the page. */
MUST_CHECK struct error *page_job_run(struct cli *cli, struct page_job *job);

/* Just the reading, for a caller that adjusts the drawing and then calls merging_write(). */
MUST_CHECK struct error *page_job_collect(struct cli *cli, struct page_job *job);

void page_job_deinit(struct page_job *job);
