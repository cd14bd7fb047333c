/* One thread's compiled rules. Each offset in a binary is compiled once, whoever maps it where. */
#pragma once

#include "base/interner.h"
#include "base/table.h"
#include "unwind/code.h"

#define RECENT_RULES_BITS 13

struct recent_rule {
	u64 address;
	u64 version; /* of the code map, with the kind of look-up in its low bits */
	const struct rule *rule;
};

struct binary_rules {
	struct table by_offset;
	bool is_generated;
};

/* All zeros is empty. */
struct rule_cache {
	struct recent_rule recent[BIT(RECENT_RULES_BITS)];
	VECTOR(struct binary_rules) by_binary; /* by its index */
	struct interner distinct;
	bool out_of_memory;
};

const struct rule *rule_cache_fill(struct rule_cache *cache, const struct code_map *map,
				   const struct unwind_arch *arch, u64 address, bool is_return);

/* A look-up depends on these as well as on the address. A process can switch word size. */
#define RULE_VARIANT_BITS 2
static inline u64 rule_variant(const struct unwind_arch *arch, bool is_return)
{
	return (arch->word_size == sizeof(u32)) << 1 | is_return;
}

/* Never NULL; it lives as long as the cache. */
static inline const struct rule *rule_cache_find(struct rule_cache *cache,
						 const struct code_map *map,
						 const struct unwind_arch *arch, u64 address,
						 bool is_return)
{
	u64 version = map->version << RULE_VARIANT_BITS | rule_variant(arch, is_return);
	struct recent_rule *recent =
		&cache->recent[hash_bits(address + (version << 20), RECENT_RULES_BITS)];

	if (unlikely(recent->address != address || recent->version != version))
		*recent = (struct recent_rule){
			address, version, rule_cache_fill(cache, map, arch, address, is_return)
		};
	return recent->rule;
}

void rule_cache_forget_generated_code(struct rule_cache *cache);
void rule_cache_deinit(struct rule_cache *cache);
