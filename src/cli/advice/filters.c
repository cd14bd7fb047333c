/*
 * An empty result is often a filter's doing. This says which one's, and what there was to choose.
 */
#include "cli/advice/advice.h"

#define MOST_COMMANDS 6

static const char *const option_names[FILTER_KIND_COUNT] = {
	[FILTER_TIME] = "--time",      [FILTER_CPU] = "--cpu",	  [FILTER_PID] = "--pid",
	[FILTER_TID] = "--tid",	       [FILTER_COMM] = "--comms", [FILTER_DSO] = "--dsos",
	[FILTER_SYMBOL] = "--symbols",
};

static int compare_counts(const void *a, const void *b)
{
	const struct table_slot *first = a, *second = b;

	return COMPARE(second->number, first->number) ?:
							strcmp((const char *)(uintptr_t)first->key,
							       (const char *)(uintptr_t)second->key);
}

static void describe_commands(const struct census *census, struct buffer *out)
{
	AUTO_FREE VECTOR(struct table_slot) commands = {};

	table_for_each(slot, &census->by_comm)
		out->failed |= !vector_push(&commands, *slot);
	vector_sort(&commands, compare_counts);
	for (size_t i = 0; i < MIN(commands.count, MOST_COMMANDS); i++)
		buffer_printf(out, "%s%s (%" PRIu64 ")", i ? ", " : "",
			      (const char *)(uintptr_t)commands.items[i].key,
			      commands.items[i].number);
	if (commands.count > MOST_COMMANDS)
		buffer_printf(out, " and %zu more", commands.count - MOST_COMMANDS);
}

/* With all nine decimals, so that they can be given to --time as they stand. */
static void describe_times(const struct census *census, struct buffer *out)
{
	if (census->last_time)
		buffer_printf(out,
			      ", at times from %" PRIu64 ".%09" PRIu64 " to %" PRIu64 ".%09" PRIu64,
			      census->first_time / NSEC_PER_SEC, census->first_time % NSEC_PER_SEC,
			      census->last_time / NSEC_PER_SEC, census->last_time % NSEC_PER_SEC);
}

void advice_explain_empty_filter(const struct session *session)
{
	CLEANUP(buffer_deinit) struct buffer contents = {};
	const struct tally *tally = &session->tally;
	const struct log *log = session->options.recording.log;
	enum filter_kind kind = tally_empty_filter(tally);
	bool others_chose = false;

	if (kind == FILTER_KIND_COUNT)
		return;
	for (enum filter_kind earlier = 0; earlier < kind; earlier++)
		others_chose |= tally->filters[earlier].refused_some;
	describe_commands(&tally->census, &contents);
	describe_times(&tally->census, &contents);
	log_warning(log, "%s: %s %s matches none of the %" PRIu64 " samples%s",
		    session->recording->path, option_names[kind], tally->filters[kind].argument,
		    tally->census.samples, others_chose ? ", together with the other filters" : "");
	log_note(log, "they are of the commands %s", buffer_terminate(&contents));
}
