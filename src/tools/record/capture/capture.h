/*
 * Secures, while the recording runs, what naming its frames will take.
 *
 * The main thread shows it every record, and never waits for it: it only collects the changes and
 * the hits of each pass over the rings (observer.h). The watcher's thread opens each file as it is
 * mapped and follows which are hit (watcher.h), and the saver's threads hash and copy those
 * (saver.h). Files stay open only as far as descriptors can be spared (allowance.h).
 *
 * Where a mapping's record lacks an ID, or the tag that tells files with one ID apart, the record
 * is amended: repeated with the same time, and with what it lacked (amendments.h).
 * Any reader sorts the copy right after the original, which it replaces, provided that the
 * original's round has not ended. So a round ends only when no amendment is outstanding.
 */
#pragma once

#include "base/log.h"
#include "events/host/host.h"
#include "formats/perfdata/compose.h"
#include "tools/record/capture/jit_ledger.h"

struct capture_options {
	const struct host *host;
	const struct log *log;
	const char *cache; /* NULL for none */
	bool amends;	   /* mappings carry IDs */
	bool all_are_hit;
	struct held_files *held;   /* gets every file that a process maps as code; may be NULL */
	struct jit_ledger *ledger; /* is whole after capture_destroy(); may be NULL */
};

static inline bool capture_copies_jit_files(const struct capture_options *options)
{
	return options->cache && options->amends;
}

struct capture;

MUST_CHECK struct error *capture_create(const struct capture_options *options,
					struct capture **capture);

/* Waits for all copies, and says what could not be secured. */
void capture_destroy(struct capture *capture);

/* The kernel's own mapping, before any sample. */
void capture_note_kernel(struct capture *capture, const struct mmap_record *text);

/* Gives a mapping of the vdso its ID, if that is our own vdso and mappings carry IDs. */
bool capture_identify_vdso(const struct capture *capture, struct mmap_record *mapping);

/* A mapping, from the kernel or synthesized. */
MUST_CHECK struct error *capture_note_mapping(struct capture *capture, enum cpu_mode mode,
					      const struct mmap_record *mapping,
					      const struct record_origin *origin);

/* Any other record of the kernel's that has an event. */
MUST_CHECK struct error *capture_note_record(struct capture *capture, const struct record *record);

/* Hands what was noted to the watcher. Unless `at_once`, mere hits may wait for a later call. */
void capture_submit(struct capture *capture, bool at_once);

/* Appends the amendments that are ready. True if none is outstanding for what was submitted. */
bool capture_take_amendments(struct capture *capture, struct composer *records);

/* Whether all that was submitted is opened, so that only hashes can be outstanding. */
bool capture_has_opened(struct capture *capture);

/* Waits until all that was submitted is opened and, with `hashes`, amended too. */
void capture_settle(struct capture *capture, bool hashes);

/* The table of the objects that were hit. Call after capture_settle(). */
void capture_compose_table(const struct capture *capture, struct composer *table);

/* What follows goes to another file, which has no use for outstanding amendments. */
void capture_begin_file(struct capture *capture);
