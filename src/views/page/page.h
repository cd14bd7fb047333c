/*
 * This folder makes the page: one HTML file in which a profile, or the difference of two, can be
 * explored without a network.
 *
 * The page is a small program with the profile inside it. Its markup, styles and JavaScript modules
 * are in web/, whose overview is in main.js, and the build joins them into one text. The C files
 * only write the data, as a JSON object in a script element:
 *
 *   page.c     the small tables as JSON, and the call tree, the stacks and the samples as columns
 *   column.h   how a long list of numbers is packed into a string
 *   notes.c    what needs a recording's session: doctor's findings, and the code of hot functions
 *
 * Every sample is in the page, with its exact time, so that the browser can add up any range of
 * time by itself. web/profile.js has the types of all that is written.
 */
#pragma once

#include "views/doctor/findings.h"
#include "views/drawing.h"
#include "views/source_files.h"

/* Two lists of JSON values, without their brackets. All zeros is empty. */
struct page_notes {
	struct buffer findings, listings;
};

MUST_CHECK struct error *page_note_findings(struct page_notes *notes,
					    const struct findings *findings);

/*
 * Notes the instructions and lines of the hottest functions. The profile was collected by address,
 * its session is still open, and its stacks will be merged from `first_stack` on.
 */
MUST_CHECK struct error *page_note_code(struct page_notes *notes, const struct profile *profile,
					u32 first_stack, struct source_files *sources,
					const struct log *log);

void page_notes_deinit(struct page_notes *notes);

/* The drawing's profile must have a time index. */
MUST_CHECK drawing_writer page_write;
