#include "unwind/rule_cache.h"

static const struct rule unmapped = { .kind = RULE_NOT_CODE };

bool rule_cache_site(const struct scene *scene, const struct target *target, u64 address,
		     bool is_return, struct site *site)
{
	u8 mode = address & target->mode_bits;
	const struct mapping *mapping =
		scene_find(scene, CPU_MODE_USER, address - mode - is_return);

	if (!mapping)
		return false;
	*site = (struct site){ .target = target,
			       .object = mapping->object,
			       .offset = mapping_offset(mapping, address - mode),
			       .is_return = is_return,
			       .mode = mode };
	return true;
}

static const struct rule *compile(struct rule_cache *cache, struct site *site)
{
	struct rule rule = {};

	site_compile_rule(site, &rule);

	u32 number = interner_add(&cache->distinct, &rule, rule_size(&rule));

	return number == INTERNER_NONE ? NULL :
					 (const void *)cache->distinct.keys.items[number].data;
}

static const struct rule *find_or_compile(struct rule_cache *cache, struct site *site)
{
	const size_t extra_bits = RULE_VARIANT_BITS + 1;
	u64 key = (site->offset << 1 | site->mode) << RULE_VARIANT_BITS |
		  rule_variant(site->target, site->is_return);
	size_t index = site->object->index;

	/* No real code lies where its offset would not fit in the key. */
	if (site->offset >> (64 - extra_bits))
		return &unmapped;
	if (!vector_extend(&cache->by_object, index + 1))
		return NULL;

	struct table_slot *slot = table_insert(&cache->by_object.items[index], key);

	if (slot && !slot->pointer)
		slot->pointer = (void *)compile(cache, site);
	return slot ? slot->pointer : NULL;
}

const struct rule *rule_cache_fill(struct rule_cache *cache, const struct scene *scene,
				   const struct target *target, u64 address, bool is_return)
{
	struct site site;

	if (!rule_cache_site(scene, target, address, is_return, &site))
		return &unmapped;

	const struct rule *rule = find_or_compile(cache, &site);

	cache->out_of_memory |= !rule;
	return rule ? rule : &unmapped;
}

void rule_cache_deinit(struct rule_cache *cache)
{
	vector_for_each(table, &cache->by_object)
		table_deinit(table);
	vector_deinit(&cache->by_object);
	interner_deinit(&cache->distinct);
}
