#include "pipeline/tally.h"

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

bool tally_add_ambiguous(struct tally *tally, struct object *object, u64 samples)
{
	struct table_slot *slot = table_insert(&tally->ambiguous, (uintptr_t)object);

	if (slot)
		slot->number += samples;
	return slot;
}

enum filter_kind tally_empty_filter(const struct tally *tally)
{
	enum filter_kind kind = 0;

	while (kind < FILTER_KIND_COUNT &&
	       (!tally->filters[kind].refused_some || tally->filters[kind].passed_some))
		kind++;
	return kind;
}

static struct error *merge_census(struct census *total, const struct census *part)
{
	total->last_comm = NULL;
	table_for_each(comm, &part->by_comm) {
		struct table_slot *sum = table_insert(&total->by_comm, comm->key);

		TRY_ALLOC(sum);
		sum->number += comm->number;
	}
	total->samples += part->samples;
	census_widen_times(total, part->first_time, part->last_time);
	return NULL;
}

static void merge_outcome(struct filter_outcome *total, const struct filter_outcome *part)
{
	total->argument = total->argument ?: part->argument;
	total->passed_some |= part->passed_some;
	total->refused_some |= part->refused_some;
}

struct error *tally_merge(struct tally *total, const struct tally *part)
{
	vector_for_each(unnamed, &part->unnamed) {
		struct unnamed *sum = tally_unnamed(total, unnamed->object, unnamed->reason);

		TRY_ALLOC(sum);
		sum->samples += unnamed->samples;
		sum->frames += unnamed->frames;
	}
	table_for_each(slot, &part->ambiguous)
		TRY_ALLOC(tally_add_ambiguous(total, (struct object *)(uintptr_t)slot->key,
					      slot->number));
	TRY(merge_census(&total->census, &part->census));
	for (size_t kind = 0; kind < FILTER_KIND_COUNT; kind++)
		merge_outcome(&total->filters[kind], &part->filters[kind]);
	for (size_t end = 0; end < STACK_END_COUNT; end++)
		total->stack_ends[end] += part->stack_ends[end];
	total->stack_wanted = MAX(total->stack_wanted, part->stack_wanted);
	total->joined_stacks += part->joined_stacks;
	total->skipped_callers += part->skipped_callers;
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

void tally_report_losses(const struct tally *tally, const struct log *log)
{
	u64 lost = tally_lost(tally);

	if (lost)
		log_because(log, LOG_LOSS, REASON_RECORDS_LOST,
			    "%" PRIu64 " records were lost while recording, so some samples are "
			    "missing and some mappings may be stale",
			    lost);
	if (tally->late_changes)
		log_loss(log,
			 "%" PRIu64
			 " mappings and forks came after later samples, which may be misnamed",
			 tally->late_changes);
	if (tally->orphan_samples)
		log_loss(log, "skipped %" PRIu64 " samples that belong to no known event",
			 tally->orphan_samples);
	if (tally->unknown_records)
		log_loss(log, "skipped %" PRIu64 " records of unknown types",
			 tally->unknown_records);
}

void tally_deinit(struct tally *tally)
{
	table_deinit(&tally->census.by_comm);
	vector_deinit(&tally->unnamed);
	table_deinit(&tally->ambiguous);
	table_deinit(&tally->unnamed_index);
	*tally = (struct tally){};
}
