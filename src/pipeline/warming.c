#include "pipeline/warming.h"

#include "pipeline/chain_walk.h"

/*
 * Looking ahead at all callers pays from about this many misses in a round, averaged over so many.
 */
#define MANY_MISSES (RESOLVER_WARM_ITEMS / 4)
#define ROUNDS_AVERAGED 16
#define ITEMS_AVERAGED (ROUNDS_AVERAGED * RESOLVER_WARM_ITEMS)
/* Likewise for the ways to a sampled address: each pays if so many take it. */
#define MANY_LEAVES (RESOLVER_WARM_ITEMS / 4)
#define RENDERING_BYTES (2 * CACHE_LINE + 1)

static inline struct probe *add_probe(struct locator *locator, struct probe *probe,
				      const struct scene *scene, u64 address, u64 tag)
{
	probe->address = address;
	probe->tag = tag;
	probe->scene = scene;
	prefetch_line(locator_set_of(locator, address, tag));
	return probe + 1;
}

static NEVER_INLINE struct probe *add_callers(struct locator *locator, const struct item *item,
					      struct probe *probe, const struct probe *end)
{
	struct chain_walk walk =
		chain_walk_begin(locator, item->scene, sample_peek_callchain(&item->record),
				 chain_marks_of(&item->record).end);
	u64 address, tag;

	/* The first is the sampled address. */
	chain_walk_step(&walk, false, &address, &tag);
	while (probe < end && chain_walk_step(&walk, false, &address, &tag))
		probe = add_probe(locator, probe, item->scene, address, tag);
	return probe;
}

void warming_begin(struct warming *warming, struct locator *locator, const struct item *items,
		   size_t count)
{
	struct probe *probe = warming->probes;
	const struct probe *end = probe + ARRAY_SIZE(warming->probes) - count;
	bool with_callers = locator->missed_callers > MANY_MISSES * ROUNDS_AVERAGED;
	size_t in_ranges = locator->leaves_in_ranges / ROUNDS_AVERAGED;
	bool with_leaves = in_ranges + MANY_LEAVES <= RESOLVER_WARM_ITEMS;

	/* A batch ends with short rounds, which count for less. */
	locator->missed_callers -= (u64)locator->missed_callers * count / ITEMS_AVERAGED;
	locator->leaves_in_ranges -= (u64)locator->leaves_in_ranges * count / ITEMS_AVERAGED;
	warming->ranges.items = items;
	warming->ranges.item_count = in_ranges >= MANY_LEAVES ? count : 0;
	if (!with_leaves && !with_callers)
		count = 0;
	for (const struct item *item = items; item < items + count; item++) {
		if (unlikely(item->record.type != RECORD_SAMPLE))
			continue;
		if (with_leaves)
			probe = add_probe(
				locator, probe, item->scene, sample_peek_ip(&item->record),
				locator_tag(item->scene, record_cpu_mode(&item->record), false));
		if (unlikely(with_callers))
			probe = add_callers(locator, item, probe, end);
	}
	warming->count = probe - warming->probes;
}

static inline void prefetch_rendering(const struct locator *locator, union memo memo)
{
	if (locator->memos_are_renderings && likely(memo.rendering))
		prefetch_bytes(memo.rendering, RENDERING_BYTES);
}

static size_t table_index(const struct probe *probe)
{
	return locator_table_index(probe->object, tag_is_return(probe->tag));
}

/* False if there is no more to do for it. */
static bool find_object(struct locator *locator, struct probe *probe)
{
	const struct mapping *mapping =
		scene_find(probe->scene, tag_mode(probe->tag), probe->address);

	if (!mapping) {
		locator_remember(locator, probe->address, probe->tag, &locator->unmapped);
		return false;
	}
	probe->object = mapping->object;
	probe->offset = mapping_offset(mapping, probe->address);
	if (table_index(probe) >= locator->by_object.count)
		return false;
	table_prefetch(&locator->by_object.items[table_index(probe)], probe->offset);
	return true;
}

static void drop_recent(struct warming *warming, struct locator *locator)
{
	struct probe *missed = warming->probes, *end = missed + warming->count;

	for (const struct probe *probe = missed; probe < end; probe++) {
		const struct frame *recent = locator_recall(locator, probe->address, probe->tag);

		if (likely(recent)) {
			prefetch_rendering(locator, recent->memo);
			continue;
		}
		*missed = (struct probe){ probe->address, probe->tag, probe->scene };
		missed += find_object(locator, missed);
	}
	warming->count = missed - warming->probes;
	warming->unknown = 0;
}

static void find_locations(struct warming *warming, const struct locator *locator)
{
	for (size_t i = 0; i < warming->count; i++) {
		struct probe *probe = &warming->probes[i];
		const struct table_slot *slot =
			table_find(&locator->by_object.items[table_index(probe)], probe->offset);

		if (!slot) {
			struct probe known = warming->probes[warming->unknown];

			warming->probes[warming->unknown++] = *probe;
			*probe = known;
		} else if (likely(!(slot->number & LOCATION_IN_DOUBT))) {
			probe->location = location_in(slot->number);
			prefetch_bytes(probe->location, 2 * CACHE_LINE);
		}
	}
}

static void remember_locations(const struct warming *warming, struct locator *locator)
{
	for (size_t i = warming->unknown; i < warming->count; i++) {
		const struct probe *probe = &warming->probes[i];

		if (!probe->location)
			continue;
		locator_remember(locator, probe->address, probe->tag, probe->location);
		prefetch_rendering(locator, location_memo(probe->location));
	}
}

void warming_advance(struct warming *warming, struct locator *locator, unsigned int step)
{
	if (warming->ranges.item_count)
		range_warming_advance(&warming->ranges, locator, step);
	if (step == 0)
		drop_recent(warming, locator);
	else if (step == 1)
		find_locations(warming, locator);
	else if (step == 2)
		remember_locations(warming, locator);
	for (size_t i = 0; i < warming->unknown; i++)
		object_prefetch_symbol(warming->probes[i].object, warming->probes[i].offset,
				       step - 1);
}
