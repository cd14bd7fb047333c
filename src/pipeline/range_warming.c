#include "pipeline/range_warming.h"

static void place_leaves(struct range_warming *warming, struct locator *locator)
{
	const struct item *end = warming->items + warming->item_count;
	struct warm_leaf **placed = warming->leaves;

	for (const struct item *item = warming->items; item < end; item++) {
		if (unlikely(item->record.type != RECORD_SAMPLE))
			continue;

		enum cpu_mode mode = record_cpu_mode(&item->record);
		u64 address = sample_peek_ip(&item->record);
		const struct mapping *mapping = scene_find(item->scene, mode, address);
		struct warm_leaf *leaf = locator_warm_leaf(locator, item);

		if (unlikely(!mapping))
			continue;
		*leaf = (struct warm_leaf){ address, locator_tag(item->scene, mode, false),
					    mapping_offset(mapping, address),
					    mapping->object->index };
		prefetch_line(name_ranges_recent(&locator->ranges, leaf->object, leaf->offset));
		*placed++ = leaf;
	}
	warming->count = placed - warming->leaves;
}

static void recall_ranges(const struct range_warming *warming, struct name_ranges *ranges)
{
	for (size_t i = 0; i < warming->count; i++) {
		struct warm_leaf *leaf = warming->leaves[i];

		leaf->range = *name_ranges_recent(ranges, leaf->object, leaf->offset);
		prefetch_line(leaf->range ?: (void *)leaf);
	}
}

static void drop_recalled(struct range_warming *warming)
{
	size_t missed = 0;

	for (size_t i = 0; i < warming->count; i++) {
		struct warm_leaf *leaf = warming->leaves[i];

		warming->leaves[missed] = leaf;
		missed += !name_range_holds(leaf->range, leaf->object, leaf->offset);
	}
	warming->count = missed;
}

static void seek_ranges(const struct range_warming *warming, struct name_ranges *ranges,
			unsigned int step)
{
	for (size_t i = 0; i < warming->count; i++) {
		struct warm_leaf *leaf = warming->leaves[i];

		if (step < NAME_RANGES_STEPS) {
			name_ranges_prefetch(ranges, leaf->object, leaf->offset, step);
			continue;
		}
		leaf->range = name_ranges_floor(ranges, leaf->object, leaf->offset);
		*name_ranges_recent(ranges, leaf->object, leaf->offset) = leaf->range;
		prefetch_line(leaf->range ?: (void *)leaf);
	}
}

void range_warming_advance(struct range_warming *warming, struct locator *locator,
			   unsigned int step)
{
	if (step == 0)
		place_leaves(warming, locator);
	else if (step == 1)
		recall_ranges(warming, &locator->ranges);
	else if (step == 2)
		drop_recalled(warming);
	if (step >= 2)
		seek_ranges(warming, &locator->ranges, step - 2);
}
