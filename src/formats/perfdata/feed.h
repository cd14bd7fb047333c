/*
 * A recording that this process makes while it reads it: a pipe in memory, whose writer never
 * waits. The writer gives it the bytes of perf's pipe format, which are the pipe header, the
 * events' definitions, RECORD_FINISHED_INIT, and then records. The reader opens it through
 * recording_options.feed, on another thread.
 *
 * As with any pipe, a record is released at the second RECORD_FINISHED_ROUND after it. Nothing here
 * limits the memory, so the reader must keep up.
 */
#pragma once

#include "base/buffer.h"

struct feed;

MUST_CHECK struct error *feed_create(struct feed **feed);
/* Once the recording that reads it is closed. */
void feed_destroy(struct feed *feed);

/* Copies the bytes, which may end within a record. */
MUST_CHECK struct error *feed_write(struct feed *feed, struct bytes bytes);

/* Ends the recording. The reader still gets all that was written. */
void feed_close(struct feed *feed);

/* Waits for at least one byte. Gives none once the feed is closed and empty. */
size_t feed_read(struct feed *feed, void *data, size_t size);
