/* One thread's compiled rules. Each offset in a binary is compiled once, whoever maps it where. */
#pragma once

#include "base/interner.h"
#include "base/table.h"
#include "unwind/code.h"

#define RULE_SET_BITS 12

struct recent_rule {
	u64 address;
	u64 tag; /* see rule_tag() */
	const struct rule *rule;
};

/* One line of the CPU's cache. The first is that of the latest return address. */
struct recent_rules {
	_Alignas(CACHE_LINE) struct recent_rule rules[2];
};

struct binary_rules {
	struct table by_offset;
	bool is_generated;
};

/* All zeros is empty. */
struct rule_cache {
	struct recent_rules recent[BIT(RULE_SET_BITS)];
	VECTOR(struct binary_rules) by_binary; /* by its index */
	struct interner distinct;
	bool out_of_memory;
};

/* A look-up depends on these as well as on the address. A process can switch word size. */
#define RULE_VARIANT_BITS 2
static inline u64 rule_variant(const struct unwind_arch *arch, bool is_return)
{
	return (arch->word_size == sizeof(u32)) << 1 | is_return;
}

static inline u64 rule_tag(const struct code_map *map, const struct unwind_arch *arch,
			   bool is_return)
{
	return map->version << RULE_VARIANT_BITS | rule_variant(arch, is_return);
}

static inline struct recent_rule *rule_cache_set_of(struct rule_cache *cache, u64 version,
						    u64 address)
{
	return cache->recent[hash_bits(address + (version << 20), RULE_SET_BITS)].rules;
}

/* The quick half of rule_cache_find(): NULL unless the rule is the first of its set. */
static inline const struct rule *rule_cache_recall(struct rule_cache *cache, u64 address, u64 tag)
{
	const struct recent_rule *recent =
		rule_cache_set_of(cache, tag >> RULE_VARIANT_BITS, address);

	return likely(recent->address == address && recent->tag == tag) ? recent->rule : NULL;
}

const struct rule *rule_cache_find_slowly(struct rule_cache *cache, const struct code_map *map,
					  const struct unwind_arch *arch, u64 address,
					  bool is_return);

/* Never NULL; it lives as long as the cache. */
static inline const struct rule *rule_cache_find(struct rule_cache *cache,
						 const struct code_map *map,
						 const struct unwind_arch *arch, u64 address,
						 bool is_return)
{
	return rule_cache_recall(cache, address, rule_tag(map, arch, is_return)) ?:
		       rule_cache_find_slowly(cache, map, arch, address, is_return);
}

void rule_cache_forget_generated_code(struct rule_cache *cache);
void rule_cache_deinit(struct rule_cache *cache);
