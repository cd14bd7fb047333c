#include "hwtrace/spe/data_source.h"

#define OPERATION_LOAD BIT(1)
#define OPERATION_STORE BIT(2)
#define LEVEL_NOT_AVAILABLE (BIT(5) | LEVEL_NUMBER(0xf))
#define HIT BIT(6)
#define MISS BIT(7)
#define LEVEL_NUMBER(number) ((u64)(number) << 33)
#define LEVEL_1 (BIT(8) | LEVEL_NUMBER(1))
#define FILL_BUFFER (BIT(9) | LEVEL_NUMBER(0xc))
#define LEVEL_2 (BIT(10) | LEVEL_NUMBER(2))
#define LEVEL_3 (BIT(11) | LEVEL_NUMBER(3))
#define LOCAL_RAM (BIT(12) | LEVEL_NUMBER(0xd))
#define SNOOP_NOT_AVAILABLE BIT(19)
#define SNOOP_NONE BIT(20)
#define SNOOP_HIT BIT(21)
#define SNOOP_HIT_MODIFIED BIT(23)
#define TLB_HIT BIT(27)
#define TLB_MISS BIT(28)
#define TLB_WALKER BIT(31)
#define REMOTE BIT(37)
#define SNOOP_PEER BIT(39)

#define IMPLEMENTER_ARM 0x41

bool spe_source_is_known(u64 midr)
{
	static const u16 parts[] = {
		0xd0c, 0xd49, 0xd40, 0xd4f, 0xd84, /* Neoverse N1, N2, V1, V2, V3 */
		0xd4b, 0xd4d, 0xd81, 0xd89, 0xd87, /* Cortex-A78C, A715, A720, A720AE, A725 */
		0xd44, 0xd4c, 0xd4e, 0xd82, 0xd85, /* Cortex-X1, X1C, X3, X4, X925 */
	};

	for (size_t i = 0; (midr >> 24 & 0xff) == IMPLEMENTER_ARM && i < ARRAY_SIZE(parts); i++) {
		if ((midr >> 4 & 0xfff) == parts[i])
			return true;
	}
	return false;
}

/* 0 for a number that Arm has not given out. */
static u64 level_by_source(u16 source)
{
	static const u64 levels[] = {
		[0x0] = LEVEL_1 | HIT | SNOOP_NONE,
		[0x8] = LEVEL_2 | HIT | SNOOP_NONE,
		[0x9] = LEVEL_2 | HIT | SNOOP_PEER, /* another core */
		[0xa] = LEVEL_3 | HIT | SNOOP_PEER, /* this cluster */
		[0xb] = LEVEL_3 | HIT | SNOOP_HIT,  /* the system's cache */
		[0xc] = LEVEL_3 | HIT | SNOOP_PEER, /* another cluster */
		[0xd] = LEVEL_NOT_AVAILABLE | REMOTE | SNOOP_PEER,
		[0xe] = LOCAL_RAM | HIT | SNOOP_NONE,
	};

	return source < ARRAY_SIZE(levels) ? levels[source] : 0;
}

/* The nearest cache that hit, or else the furthest that missed. */
static u64 level_by_events(u32 events)
{
	static const struct {
		u32 access, miss;
		u64 level;
	} caches[] = {
		{ SPE_L1D_ACCESS, SPE_L1D_MISS, LEVEL_1 },
		{ SPE_RECENTLY_FETCHED, 0, FILL_BUFFER },
		{ SPE_L2D_ACCESS, SPE_L2D_MISS, LEVEL_2 },
		{ SPE_LLC_ACCESS, SPE_LLC_MISS, LEVEL_3 },
	};
	u64 level = LEVEL_NOT_AVAILABLE;

	for (size_t i = 0; i < ARRAY_SIZE(caches); i++) {
		if (events & caches[i].miss)
			level = caches[i].level | MISS;
		else if (events & caches[i].access)
			return caches[i].level | HIT;
	}
	return level;
}

u64 spe_data_source(const struct spe_record *record, bool source_is_known)
{
	bool store = record->subclass & SPE_STORE;
	u32 events = record->events;
	u64 source = 0;

	if (record->class != SPE_LOAD_OR_STORE)
		return 0;
	if (source_is_known && record->has_source && !store)
		source = level_by_source(record->source);
	if (!source)
		source = level_by_events(events);
	if (!(source & (SNOOP_NONE | SNOOP_HIT))) {
		if (events & SPE_DATA_SNOOPED)
			source |= events & SPE_DATA_MODIFIED ? SNOOP_HIT_MODIFIED : SNOOP_HIT;
		else
			source |= SNOOP_NOT_AVAILABLE;
	}
	if (events & SPE_TLB_ACCESS)
		source |= TLB_WALKER | (events & SPE_TLB_MISS ? TLB_MISS : TLB_HIT);
	if (events & SPE_REMOTE_ACCESS)
		source |= REMOTE;
	return source | (store ? OPERATION_STORE : OPERATION_LOAD);
}
