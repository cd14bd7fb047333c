/*
 * A view turns samples into what a person or another program reads. There are two kinds.
 *
 * Those that print each sample plug into the pipeline, and render on its workers: script/ and
 * sample_json.h. Those that add samples up are made from the one profile: report/, annotate/, the
 * HTML page (page/), diff.h and export/. browser/ shows a report or an annotation on the terminal,
 * and live_report.h keeps one up to date for `top`. doctor/ says how far all of these can be
 * trusted.
 *
 * A view does not know where its text goes. It is given a sink, or writes through output_stream.h,
 * and ordered_output.h lets several threads write one text.
 */
#pragma once

#include "base/error.h"

struct sink {
	struct error *(*write)(void *context, struct bytes text);
	void *context;
};
