/*
 * A sample's way to the caller, in two halves. A worker resolves it and packs it into a buffer,
 * where it points only to what lives as long as the driver. The caller's thread publishes it.
 */
#pragma once

#include "api/api.h"
#include "formats/perfdata/tracing_data.h"

MUST_CHECK struct error *api_sample_pack(struct resolver *resolver, const struct item *item,
					 const struct sample *sample, bool with_branches,
					 struct buffer *out);

/* Zero it, and set the first two members. */
struct api_sample {
	const struct symbol_options *options;
	struct tracing_data tracing;

	struct perfsym_sample published;
	struct api_stack stack, branch_ends;
	VECTOR(struct perfsym_field) fields;
	VECTOR(const struct perfsym_field *) field_pointers;
	VECTOR(const struct perfsym_branch *) branch_pointers;
	struct table layouts; /* the parsed formats, by their IDs */
	struct arena arena;
};

/* Publishes the sample at `*position`, which it then points into, and moves on to the next. */
MUST_CHECK struct error *api_sample_publish(struct api_sample *sample, struct buffer *packed,
					    size_t *position);
void api_sample_deinit(struct api_sample *sample);
