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
