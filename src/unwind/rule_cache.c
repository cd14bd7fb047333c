#include "unwind/rule_cache.h"

#include "unwind/compile.h"

static const struct rule unmapped = { .kind = RULE_NOT_CODE };

static const struct rule *compile(struct rule_cache *cache, struct code_address *here)
{
	struct rule rule = {};

	compile_rule(here, &rule);
	if (here->arch->word_size == sizeof(u64) && !here->arch->cfa_bias)
		rule.saved_size = rule_measure_saved_area(&rule, here->arch->sp);
	rule.skim = rule_plan_skim(&rule, here->arch->sp, here->arch->fp, here->arch->pc);
	return interner_keep(&cache->distinct, &rule, rule_size(&rule));
}

static const struct rule *find_or_compile(struct rule_cache *cache, struct code_address *here)
{
	const size_t extra_bits = RULE_VARIANT_BITS + 1;
	u64 key = (here->offset << 1 | here->mode) << RULE_VARIANT_BITS |
		  rule_variant(here->arch, here->is_return);
	size_t index = here->binary.index;

	/* No real code lies where its offset would not fit in the key. */
	if (here->offset >> (64 - extra_bits))
		return &unmapped;
	if (!vector_extend(&cache->by_binary, index + 1))
		return NULL;

	struct binary_rules *rules = &cache->by_binary.items[index];

	if (!rules->by_offset.count)
		rules->is_generated = code_binary_kind(here) == BINARY_JIT_MEMORY;

	struct table_slot *slot = table_insert(&rules->by_offset, key);

	if (slot && !slot->pointer)
		slot->pointer = (void *)compile(cache, here);
	return slot ? slot->pointer : NULL;
}

static const struct rule *find_in_binary(struct rule_cache *cache, const struct code_map *map,
					 const struct unwind_arch *arch, u64 address,
					 bool is_return)
{
	struct code_address here;

	if (!code_address_find(map, arch, address, is_return, &here))
		return &unmapped;

	const struct rule *rule = find_or_compile(cache, &here);

	cache->out_of_memory |= !rule;
	return rule ? rule : &unmapped;
}

NEVER_INLINE const struct rule *rule_cache_find_slowly(struct rule_cache *cache,
						       const struct code_map *map,
						       const struct unwind_arch *arch, u64 address,
						       bool is_return)
{
	struct recent_rule *recent = rule_cache_set_of(cache, map->version, address);
	struct recent_rule found = { address, rule_tag(map, arch, is_return), recent[1].rule };

	if (recent[1].address != address || recent[1].tag != found.tag)
		found.rule = find_in_binary(cache, map, arch, address, is_return);
	/* Most interrupted addresses are rare, and must not push a caller aside. */
	recent[1] = is_return ? recent[0] : found;
	if (is_return)
		recent[0] = found;
	return found.rule;
}

void rule_cache_forget_generated_code(struct rule_cache *cache)
{
	bool forgot = false;

	vector_for_each(rules, &cache->by_binary) {
		if (!rules->is_generated || !rules->by_offset.count)
			continue;
		table_deinit(&rules->by_offset);
		forgot = true;
	}
	if (forgot)
		memset(cache->recent, 0, sizeof(cache->recent));
}

void rule_cache_deinit(struct rule_cache *cache)
{
	vector_for_each(rules, &cache->by_binary)
		table_deinit(&rules->by_offset);
	vector_deinit(&cache->by_binary);
	interner_deinit(&cache->distinct);
}
