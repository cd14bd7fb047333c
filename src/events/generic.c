#include "events/generic.h"

#include <strings.h>

#include "formats/perfdata/event_name.h"

#define HARDWARE_EVENTS 10
#define SOFTWARE_EVENTS (SOFTWARE_CGROUP_SWITCHES + 1)
#define MAX_SPELLINGS 5

/* A cache event's config is these three numbers, a byte each. */
enum cache_part {
	PART_CACHE,
	PART_OPERATION,
	PART_RESULT,
	PART_COUNT,
};

enum cache_operations {
	LOADS = 1 << 0,
	STORES = 1 << 1,
	PREFETCHES = 1 << 2,
	ALL_OPERATIONS = LOADS | STORES | PREFETCHES,
};

#define OPERATIONS 3
#define RESULTS 2

static const struct cache_word {
	enum cache_part part;
	u8 number;
	const char *spellings[MAX_SPELLINGS];
} cache_words[] = {
	{ PART_CACHE, 0, { "L1-dcache", "l1-d", "l1d", "L1-data" } },
	{ PART_CACHE, 1, { "L1-icache", "l1-i", "l1i", "L1-instruction" } },
	{ PART_CACHE, 2, { "LLC", "L2" } },
	{ PART_CACHE, 3, { "dTLB", "d-tlb", "data-TLB" } },
	{ PART_CACHE, 4, { "iTLB", "i-tlb", "instruction-TLB" } },
	{ PART_CACHE, 5, { "branch", "branches", "bpu", "btb", "bpc" } },
	{ PART_CACHE, 6, { "node" } },
	{ PART_OPERATION, 0, { "load", "loads", "read" } },
	{ PART_OPERATION, 1, { "store", "stores", "write" } },
	{ PART_OPERATION, 2, { "prefetch", "prefetches", "speculative-read", "speculative-load" } },
	{ PART_RESULT, 0, { "refs", "reference", "ops", "access" } },
	{ PART_RESULT, 1, { "misses", "miss" } },
};

/* By cache. */
static const u8 possible_operations[] = {
	ALL_OPERATIONS, LOADS | PREFETCHES, ALL_OPERATIONS, ALL_OPERATIONS, LOADS,
	LOADS,		ALL_OPERATIONS,
};

static const struct {
	const char *name, *alias;
} aliases[] = {
	{ "cycles", "cpu-cycles" },
	{ "branches", "branch-instructions" },
	{ "stalled-cycles-frontend", "idle-cycles-frontend" },
	{ "stalled-cycles-backend", "idle-cycles-backend" },
	{ "page-faults", "faults" },
	{ "context-switches", "cs" },
	{ "cpu-migrations", "migrations" },
};

static const char *alias_of(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(aliases); i++) {
		if (strcmp(name, aliases[i].name) == 0)
			return aliases[i].alias;
	}
	return NULL;
}

static struct attr simple_event_at(size_t index)
{
	if (index < HARDWARE_EVENTS)
		return (struct attr){ .type = EVENT_HARDWARE, .config = index };
	return (struct attr){ .type = EVENT_SOFTWARE, .config = index - HARDWARE_EVENTS };
}

static struct attr cache_event(u64 cache, u64 operation, u64 result)
{
	return (struct attr){ .type = EVENT_HW_CACHE,
			      .config = cache | operation << 8 | result << 16 };
}

static bool find_simple_event(const char *name, struct attr *found)
{
	CLEANUP(buffer_deinit) struct buffer known = {};

	for (size_t i = 0; i < HARDWARE_EVENTS + SOFTWARE_EVENTS; i++) {
		*found = simple_event_at(i);
		known.size = 0;
		event_name_from_attr(found, &known);

		const char *text = buffer_terminate(&known);

		if (strcasecmp(name, text) == 0 || strcasecmp(name, alias_of(text) ?: text) == 0)
			return true;
	}
	return false;
}

/* Consumes a word and the dash after it. */
static const struct cache_word *take_cache_word(const char **text)
{
	for (size_t i = 0; i < ARRAY_SIZE(cache_words); i++) {
		for (size_t j = 0; j < MAX_SPELLINGS && cache_words[i].spellings[j]; j++) {
			size_t length = strlen(cache_words[i].spellings[j]);

			if (strncasecmp(*text, cache_words[i].spellings[j], length) != 0 ||
			    ((*text)[length] && (*text)[length] != '-'))
				continue;
			*text += length + ((*text)[length] == '-');
			return &cache_words[i];
		}
	}
	return NULL;
}

static bool find_cache_event(const char *name, struct attr *found)
{
	u8 numbers[PART_COUNT] = {};
	bool given[PART_COUNT] = {};

	do {
		const struct cache_word *word = take_cache_word(&name);

		if (!word || given[word->part] || (word->part != PART_CACHE && !given[PART_CACHE]))
			return false;
		given[word->part] = true;
		numbers[word->part] = word->number;
	} while (*name);
	*found = cache_event(numbers[PART_CACHE], numbers[PART_OPERATION], numbers[PART_RESULT]);
	return possible_operations[numbers[PART_CACHE]] & BIT(numbers[PART_OPERATION]);
}

bool generic_event_find(const char *name, struct attr *attr)
{
	struct attr found;

	if (!find_simple_event(name, &found) && !find_cache_event(name, &found))
		return false;
	attr->type = found.type;
	attr->config = found.config;
	return true;
}

static bool cache_event_at(size_t index, struct attr *attr)
{
	size_t skipped = index / RESULTS;

	for (size_t cache = 0; cache < ARRAY_SIZE(possible_operations); cache++) {
		for (size_t operation = 0; operation < OPERATIONS; operation++) {
			*attr = cache_event(cache, operation, index % RESULTS);
			if ((possible_operations[cache] & BIT(operation)) && !skipped--)
				return true;
		}
	}
	return false;
}

bool generic_event_at(size_t index, struct attr *attr, struct buffer *names)
{
	size_t start = names->size;

	if (index < HARDWARE_EVENTS + SOFTWARE_EVENTS)
		*attr = simple_event_at(index);
	else if (!cache_event_at(index - HARDWARE_EVENTS - SOFTWARE_EVENTS, attr))
		return false;
	event_name_from_attr(attr, names);

	const char *all = buffer_terminate(names);
	const char *alias = names->failed ? NULL : alias_of(all + start);

	if (alias)
		buffer_printf(names, " OR %s", alias);
	return true;
}
