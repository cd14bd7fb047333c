#include "pipeline/tally.h"

#define NOTICEABLE_PERCENT 1.0
#define MOST_LINES 5

struct unnamed *tally_unnamed(struct tally *tally, struct object *object,
			      enum unknown_reason reason)
{
	u64 key = (object ? object->index + UINT64_C(1) : 0) * UNKNOWN_REASON_COUNT + reason;
	struct table_slot *slot = table_insert(&tally->unnamed_index, key);

	if (!slot)
		return NULL;
	if (!slot->number) {
		if (!vector_push(&tally->unnamed,
				 (struct unnamed){ .object = object, .reason = reason }))
			return NULL;
		slot->number = tally->unnamed.count;
	}
	return &tally->unnamed.items[slot->number - 1];
}

struct error *tally_merge(struct tally *total, const struct tally *part)
{
	vector_for_each(unnamed, &part->unnamed) {
		struct unnamed *sum = tally_unnamed(total, unnamed->object, unnamed->reason);

		TRY_ALLOC(sum);
		sum->samples += unnamed->samples;
		sum->frames += unnamed->frames;
	}
	for (size_t end = 0; end < STACK_END_COUNT; end++)
		total->stack_ends[end] += part->stack_ends[end];
	total->stack_wanted = MAX(total->stack_wanted, part->stack_wanted);
	total->samples += part->samples;
	total->frames += part->frames;
	total->lost_records += part->lost_records;
	total->lost_samples += part->lost_samples;
	total->unknown_records += part->unknown_records;
	total->orphan_samples += part->orphan_samples;
	total->late_changes += part->late_changes;
	return NULL;
}

static int compare_unnamed(const void *a, const void *b)
{
	const struct unnamed *first = a, *second = b;

	if (first->samples != second->samples)
		return COMPARE(second->samples, first->samples);
	if (first->frames != second->frames)
		return COMPARE(second->frames, first->frames);
	if (first->reason != second->reason || !first->object || !second->object)
		return COMPARE(first->reason, second->reason);

	const struct object_identity *one = &first->object->identity,
				     *other = &second->object->identity;
	int order = strcmp(one->path, other->path);

	return order ? order : memcmp(one->build_id.bytes, other->build_id.bytes, BUILD_ID_MAX);
}

void tally_sort(struct tally *tally)
{
	vector_sort(&tally->unnamed, compare_unnamed);
	table_deinit(&tally->unnamed_index);
}

void tally_deinit(struct tally *tally)
{
	vector_deinit(&tally->unnamed);
	table_deinit(&tally->unnamed_index);
	*tally = (struct tally){};
}

static double percent(u64 part, u64 whole)
{
	return whole ? 100.0 * (double)part / (double)whole : 0;
}

static void report_unnamed(const struct tally *tally, const struct log *log)
{
	size_t lines = 0;

	vector_for_each(unnamed, &tally->unnamed) {
		const struct unknown_text *text = unknown_describe(unnamed->reason);
		double share = percent(unnamed->samples, tally->samples);

		if (share < NOTICEABLE_PERCENT || lines++ == MOST_LINES)
			break;
		log_warning(log, "%s%s%" PRIu64 " samples (%.1f%%) have unnamed frames: %s%s%s",
			    unnamed->object ? object_display_name(unnamed->object) : "",
			    unnamed->object ? ": " : "", unnamed->samples, share, text->cause,
			    text->remedy ? "; " : "", text->remedy ? text->remedy : "");
	}
	if (lines > MOST_LINES)
		log_note(log, "`perfsym doctor` lists the other objects that lack names");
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

static void report_losses(const struct tally *tally, const struct log *log)
{
	u64 lost = tally_lost(tally);

	if (lost)
		log_warning(
			log,
			"%" PRIu64
			" records were lost while recording, so some samples are missing and some mappings may be stale; record with a larger -m or a lower -F",
			lost);
	if (tally->late_changes)
		log_warning(log,
			    "%" PRIu64
			    " mappings and forks came after later samples, which may be misnamed",
			    tally->late_changes);
	if (tally->orphan_samples)
		log_warning(log, "skipped %" PRIu64 " samples that belong to no known event",
			    tally->orphan_samples);
	if (tally->unknown_records)
		log_warning(log, "skipped %" PRIu64 " records of unknown types",
			    tally->unknown_records);
}

static void report_stack_ends(const struct tally *tally, const struct log *log)
{
	for (enum stack_end end = STACK_COMPLETE; end < STACK_END_COUNT; end++) {
		const struct unknown_text *text = stack_end_describe(end);

		if (tally->stack_ends[end])
			log_verbose(log, "%" PRIu64 " stacks end as %s: %s%s%s",
				    tally->stack_ends[end], text->key, text->cause,
				    text->remedy ? "; " : "", text->remedy ? text->remedy : "");
	}
}

void tally_report(const struct tally *tally, const struct catalog *catalog)
{
	const struct log *log = catalog->options.log;
	u64 cut = tally->stack_ends[STACK_COPY_EXHAUSTED];
	size_t unknown_features = recording_unknown_features(catalog->recording);

	report_unnamed(tally, log);
	if (percent(cut, tally->samples) >= NOTICEABLE_PERCENT)
		log_warning(
			log,
			"%" PRIu64
			" stacks (%.1f%%) are cut off by the size of the stack copy; `perfsym doctor` suggests a larger one",
			cut, percent(cut, tally->samples));
	report_stack_ends(tally, log);
	report_unverified(catalog);
	report_losses(tally, log);
	if (unknown_features)
		log_note(log, "skipped %zu feature sections of unknown types", unknown_features);
}
