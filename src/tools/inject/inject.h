/*
 * Copies a recording through stages that rewrite it. Whatever no stage touches is copied as it
 * stands, unknown records and features too; compressed records come out expanded.
 *
 * A stage lives in a file of its own, with a function that creates it and calls inject_add_stage().
 */
#pragma once

#include "formats/perfdata/writer.h"
#include "pipeline/session.h"

struct inject;

/* One record on its way through the stages. */
struct rewrite {
	const struct record *record;
	/* These are NULL unless a stage asked for a replay; `sample` also for other records. */
	const struct item *item;
	const struct sample *sample;
	struct resolver *resolver;

	/* In the recording's byte order. What a stage appends comes before the record. */
	struct composer *out;
	/* A stage dropped the record or wrote a new form; later stages do not see it. */
	bool replaced;
};

/* All callbacks are optional. */
struct inject_stage {
	/* Records come in time order with their scenes, and with the samples of a decoded trace. */
	bool replay;
	/* In a replay, `rewrite` runs on many threads at once unless a stage sets this. */
	bool serial;
	/* Its `prepare` edits no events or features, so the records can be copied meanwhile. */
	bool keeps_header;

	/* Before anything is written: may run passes of its own, and edit events and features. */
	struct error *(*prepare)(struct inject_stage *stage, struct inject *inject);
	struct error *(*rewrite)(struct inject_stage *stage, struct rewrite *rewrite);
	/* After the last record: may write more to inject->writer, and add build IDs. */
	struct error *(*finish)(struct inject_stage *stage, struct inject *inject);
	void (*destroy)(struct inject_stage *stage);
};

struct inject {
	struct session *session;
	const char *output_path;
	struct writer *writer;
	VECTOR(struct inject_stage *) stages;

	/*
	 * What the output will have; at first, the input's, synthesized events included. The events
	 * are shallow copies in `arena`. Whoever removes or edits one sets `events_changed`.
	 */
	struct events events;
	bool events_changed;
	struct bytes features[FEATURE_COUNT];
	VECTOR(struct build_id_record) build_ids;
	size_t build_ids_sent;
	u64 defined_up_to;   /* a pipe's features before this offset are in `features` */
	bool input_is_sound; /* an earlier pass has met no damage */
	struct arena arena;
};

/* Opens the output. Whatever the outcome, call inject_deinit(). */
MUST_CHECK struct error *inject_init(struct inject *inject, struct session *session,
				     const char *output_path);
void inject_deinit(struct inject *inject);

/* Takes over the stage. Stages see each record in the order of these calls. */
MUST_CHECK struct error *inject_add_stage(struct inject *inject, struct inject_stage *stage);

/* Gives one of inject->events another attr. */
MUST_CHECK struct error *inject_set_attr(struct inject *inject, struct event *event,
					 const struct attr *attr);

/* Adds to the output's table, and copies the path. In a pipe, later ones follow the records. */
MUST_CHECK struct error *inject_add_build_id(struct inject *inject, struct build_id_record entry);

/* With ERROR_CORRUPT, the output was still written, with every intact record. */
MUST_CHECK struct error *inject_run(struct inject *inject);
