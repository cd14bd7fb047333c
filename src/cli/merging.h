/* What flamegraph, export and diff share: several recordings in, one file out. */
#pragma once

#include "cli/input.h"
#include "profile/collect.h"
#include "profile/merge.h"
#include "views/drawing.h"

struct merging {
	struct input input;
	VECTOR(const char *) paths;
	const char *output, *event, *title;
	bool by_samples;
	unsigned int max_stack;
	/* If set, it is shown each recording before that is merged, with the session still open. */
	struct error *(*inspect)(struct merging *merging, struct session *session,
				 const struct profile *profile);

	struct profile_merger merger;
	struct drawing drawing;
	struct error *damage; /* in an input whose intact samples are shown all the same */
};

/* A group over a struct merging; all but -i and -o. */
extern const struct cli_option merging_options[];

/* For a repeatable -i, with the whole struct merging as its field. */
MUST_CHECK cli_setter merging_add_path;

/* Whether the output's name ends in `extension`, which has its dot, in either case. */
bool merging_output_is(const struct merging *merging, const char *extension);

/* Reads every path, by default perf.data, and prepares the drawing. */
MUST_CHECK struct error *merging_collect(struct cli *cli, struct merging *merging,
					 struct profile_options options);

/* For an output that holds one event: says which, if there are others and none was asked for. */
void merging_note_event(struct cli *cli, const struct merging *merging, const char *doing);

/* Writes the output whole or not at all, and then reports any damage in the inputs. */
MUST_CHECK struct error *merging_write(struct merging *merging, drawing_writer *writer);

void merging_deinit(struct merging *merging);
