#include "hwtrace/spe/spe_record.h"

#include "base/cursor.h"

/* A header byte is one of these in the bits of its mask. */
enum {
	HEADER_PADDING = 0x00,
	HEADER_END = 0x01,
	HEADER_TIMESTAMP = 0x71,
	HEADER_EVENTS = 0x42,
	HEADER_SOURCE = 0x43,
	ANY_SIZE = 0xcf,
	HEADER_EXTENDED = 0x20,
	HEADER_OPERATION = 0x48,
	HEADER_CONTEXT = 0x64,
	TWO_BIT_INDEX = 0xfc,
	HEADER_COUNTER = 0x98,
	HEADER_ADDRESS = 0xb0,
	THREE_BIT_INDEX = 0xf8,
};

enum {
	ADDRESS_INSTRUCTION,
	ADDRESS_TARGET,
	ADDRESS_DATA,
	ADDRESS_PHYSICAL,
	ADDRESS_PREVIOUS_TARGET,
};

#define COUNTER_TOTAL_LATENCY 0
#define CONTEXT_OF_EL2 1
#define ADDRESS_BITS 56
#define LEVEL_SHIFT 61

/* The top byte holds a tag or the level. In the address it repeats the bit below. */
static u64 virtual_address(u64 payload)
{
	u64 top = ~(BIT(ADDRESS_BITS) - 1);

	return payload & BIT(ADDRESS_BITS - 1) ? payload | top : payload & ~top;
}

static void set_address(struct spe_record *record, unsigned int index, u64 payload)
{
	struct spe_code_address code = { virtual_address(payload), payload >> LEVEL_SHIFT & 3 };

	if (index == ADDRESS_INSTRUCTION)
		record->ip = code;
	else if (index == ADDRESS_TARGET)
		record->target = code;
	else if (index == ADDRESS_PREVIOUS_TARGET)
		record->previous_target = code;
	else if (index == ADDRESS_DATA)
		record->data_address = virtual_address(payload);
	else if (index == ADDRESS_PHYSICAL)
		record->physical_address = payload & (BIT(ADDRESS_BITS) - 1);
}

/* `extension` holds the upper bits of an index. Packets that we do not know are passed over. */
static void apply_packet(struct spe_record *record, u8 header, u8 extension, u64 payload)
{
	unsigned int index = extension << 3 | (header & ~THREE_BIT_INDEX);

	if (header == HEADER_TIMESTAMP) {
		record->timestamp = payload;
	} else if ((header & THREE_BIT_INDEX) == HEADER_ADDRESS) {
		set_address(record, index, payload);
	} else if ((header & THREE_BIT_INDEX) == HEADER_COUNTER) {
		if (index == COUNTER_TOTAL_LATENCY)
			record->latency = payload;
	} else if ((header & ANY_SIZE) == HEADER_EVENTS) {
		record->events = payload;
	} else if ((header & ANY_SIZE) == HEADER_SOURCE) {
		record->source = payload;
		record->has_source = true;
	} else if ((header & TWO_BIT_INDEX) == HEADER_OPERATION) {
		record->class = header & ~TWO_BIT_INDEX;
		record->subclass = payload;
	} else if ((header & TWO_BIT_INDEX) == HEADER_CONTEXT && !record->context_from_el2) {
		record->context_id = payload;
		record->has_context_id = true;
		record->context_from_el2 = (header & ~TWO_BIT_INDEX) == CONTEXT_OF_EL2;
	}
}

size_t spe_record_parse(struct bytes data, struct spe_record *record, enum spe_outcome *outcome)
{
	struct cursor cursor = cursor_over(data, HOST_BIG_ENDIAN);
	size_t used = 0;

	for (*outcome = SPE_INCOMPLETE; *outcome == SPE_INCOMPLETE;) {
		u8 header = cursor_u8(&cursor), extension = 0;
		u64 payload = 0;

		if ((header & TWO_BIT_INDEX) == HEADER_EXTENDED) {
			extension = header & ~TWO_BIT_INDEX;
			header = cursor_u8(&cursor);
		}
		/* Headers from 0x40 up have a payload, and give its size. */
		if (header >= 0x40)
			payload = cursor_uint(&cursor, 1 << (header >> 4 & 3));
		if (cursor.failed)
			break;
		used = data.size - cursor_left(&cursor);
		apply_packet(record, header, extension, payload);
		if (header == HEADER_END || header == HEADER_TIMESTAMP)
			*outcome = SPE_COMPLETE;
		else if (header != HEADER_PADDING && header < 0x40)
			*outcome = SPE_DAMAGED;
	}
	return used;
}
