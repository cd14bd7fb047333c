#include "cli/advice/advice.h"
#include "views/units.h"

#define NOTICEABLE_PERCENT 1.0
/* Some leaves of every program have no frame, if only the C library's. */
#define NOTICEABLE_SKIPPED_PERCENT 10.0
#define MOST_LINES 5

static void report_unnamed(const struct tally *tally, const struct log *log)
{
	size_t lines = 0;

	vector_for_each(unnamed, &tally->unnamed) {
		const struct unknown_text *text = unknown_describe(unnamed_reason(unnamed));
		const char *remedy = advice_for_unnamed(unnamed_reason(unnamed));
		double share = percent_of(unnamed->samples, tally->samples);

		if (share < NOTICEABLE_PERCENT || lines++ == MOST_LINES)
			break;
		log_warning(log, "%s%s%" PRIu64 " samples (%.1f%%) have unnamed frames: %s%s%s",
			    unnamed->object ? object_display_name(unnamed->object) : "",
			    unnamed->object ? ": " : "", unnamed->samples, share, text->cause,
			    remedy ? "; " : "", remedy ? remedy : "");
	}
	if (lines > MOST_LINES)
		log_note(log, "`perfsym doctor` lists the other objects that lack names");
}

static void report_ambiguous(const struct tally *tally, const struct log *log)
{
	const char *worst = NULL;
	u64 most = 0, all = 0;

	table_for_each(slot, &tally->ambiguous) {
		const char *name = object_display_name((struct object *)(uintptr_t)slot->key);

		all += slot->number;
		if (!worst || slot->number > most ||
		    (slot->number == most && strcmp(name, worst) < 0)) {
			worst = name;
			most = slot->number;
		}
	}
	if (percent_of(all, tally->samples) >= NOTICEABLE_PERCENT)
		log_warning(
			log,
			"%s%s: %" PRIu64
			" samples (%.1f%%) have ambiguous names: identical functions were folded into one, and no call site tells which was called; record call chains of a build with -g, or link with --icf=none",
			worst, most < all ? " and others" : "", all,
			percent_of(all, tally->samples));
}

static void report_unverified(const struct catalog *catalog)
{
	const char *first = NULL;
	size_t count = 0;

	vector_for_each(object, &catalog->objects) {
		const char *path = (*object)->identity.path;

		if (!(*object)->unverified)
			continue;
		if (!count++ || strcmp(path, first) < 0)
			first = path;
	}
	if (count)
		log_note(catalog->options.log,
			 "names from %zu %s unverified, as no build ID was recorded: %s%s", count,
			 count > 1 ? "files are" : "file are", first,
			 count > 1 ? " and others" : "");
}

static void report_skipped_callers(const struct tally *tally, const struct log *log)
{
	double share = percent_of(MIN(tally->skipped_callers, tally->samples), tally->samples);

	if (share >= NOTICEABLE_SKIPPED_PERCENT)
		log_note(
			log,
			"about %.0f%% of the stacks miss the caller of their leaf, which has no frame of its own; record with --call-graph auto",
			share);
}

static void report_stack_ends(const struct tally *tally, const struct log *log)
{
	for (enum stack_end end = STACK_COMPLETE; end < STACK_END_COUNT; end++) {
		const struct stack_end_text *text = stack_end_describe(end);
		const char *remedy = advice_for_stack_end(end);

		if (tally->stack_ends[end])
			log_verbose(log, "%" PRIu64 " stacks end as %s: %s%s%s",
				    tally->stack_ends[end], text->key, text->cause,
				    remedy ? "; " : "", remedy ? remedy : "");
	}
	if (tally->joined_stacks)
		log_verbose(log, "%" PRIu64 " stacks were joined from two readings",
			    tally->joined_stacks);
}

void advice_summarize(const struct session *session)
{
	const struct tally *tally = &session->tally;
	const struct catalog *catalog = session->catalog;
	const struct log *log = catalog->options.log;
	u64 cut = tally->stack_ends[STACK_COPY_EXHAUSTED];
	size_t unknown_features = recording_unknown_features(catalog->recording);

	advice_explain_empty_filter(session);
	report_unnamed(tally, log);
	report_ambiguous(tally, log);
	if (percent_of(cut, tally->samples) >= NOTICEABLE_PERCENT)
		log_warning(
			log,
			"%" PRIu64
			" stacks (%.1f%%) are cut off by the size of the stack copy; `perfsym doctor` says what to do",
			cut, percent_of(cut, tally->samples));
	report_skipped_callers(tally, log);
	report_stack_ends(tally, log);
	report_unverified(catalog);
	tally_report_losses(tally, log);
	if (unknown_features)
		log_note(log, "skipped %zu feature sections of unknown types", unknown_features);
}
