/* One worker's way from a sample to its details. */
#pragma once

#include "pipeline/session.h"
#include "profile/builder.h"
#include "profile/details.h"

/* The caller sets the first four fields, and zeros the rest. */
struct detail_finder {
	const struct detail_options *options;
	const struct recording *recording;
	struct profile_builder *builder;
	struct resolver *resolver;

	struct table cgroup_paths, thread_states;
	u64 running_threads;
	struct interner known;			     /* the details that it has found so far */
	VECTOR(const struct profile_details *) kept; /* the builder's copy of each */
	struct buffer text;
};

/* Some details follow from earlier records, which one worker must then see in their order. */
void details_configure_view(const struct detail_options *options, struct view *view);

MUST_CHECK struct error *details_note_record(struct detail_finder *finder, const struct item *item);

/* The result lives as long as the builder, and equal details are equal pointers. */
MUST_CHECK struct error *details_find(struct detail_finder *finder, const struct item *item,
				      const struct sample *sample,
				      const struct profile_details **details);

void detail_finder_deinit(struct detail_finder *finder);
