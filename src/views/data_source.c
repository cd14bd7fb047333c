#include "views/data_source.h"

/* The parts of the kernel's union perf_mem_data_src, from the lowest bit up. */
struct data_source {
	unsigned int operation, levels, snoop, lock, tlb, level, remote, more_snoop, blocked, hops;
};

/* The first three bits of `levels` and `tlb`; the first of the other masks. */
enum {
	NOT_AVAILABLE = 1 << 0,
	HIT = 1 << 1,
	MISS = 1 << 2
};
enum {
	LOCKED = 1 << 1
};
enum {
	BLOCKED_BY_DATA = 1 << 1,
	BLOCKED_BY_ADDRESS = 1 << 2
};
enum {
	LEVEL_NOT_AVAILABLE = 15
};
enum {
	SNOOP_BITS = 5
};

static unsigned int take_bits(u64 *bits, unsigned int count)
{
	unsigned int value = *bits & (BIT(count) - 1);

	*bits >>= count;
	return value;
}

static struct data_source unpack(u64 bits)
{
	struct data_source source;

	source.operation = take_bits(&bits, 5);
	source.levels = take_bits(&bits, 14);
	source.snoop = take_bits(&bits, SNOOP_BITS);
	source.lock = take_bits(&bits, 2);
	source.tlb = take_bits(&bits, 7);
	source.level = take_bits(&bits, 4);
	source.remote = take_bits(&bits, 1);
	source.more_snoop = take_bits(&bits, 2);
	source.blocked = take_bits(&bits, 3);
	source.hops = take_bits(&bits, 3);
	return source;
}

static void print_alternatives(struct buffer *out, unsigned int mask, const char *const *names)
{
	if (!mask)
		buffer_string(out, "N/A");
	for (; mask; mask &= mask - 1) {
		buffer_string(out, names[__builtin_ctz(mask)]);
		if (mask & (mask - 1))
			buffer_string(out, " or ");
	}
}

static bool has_level_number(const struct data_source *source)
{
	return source->level && source->level != LEVEL_NOT_AVAILABLE;
}

static void print_level(struct buffer *out, const struct data_source *source)
{
	static const char *const by_bit[] = {
		[3] = "L1",
		"LFB/MAB",
		"L2",
		"L3",
		"Local RAM",
		"Remote RAM (1 hop)",
		"Remote RAM (2 hops)",
		"Remote Cache (1 hop)",
		"Remote Cache (2 hops)",
		"I/O",
		"Uncached",
	};
	static const char *const by_number[] = {
		[1] = "L1",	     "L2",	"L3",	    "L4",   "L2 MHB",
		"Memory-side Cache", "L0",	"Uncached", "CXL",  "I/O",
		"Any cache",	     "LFB/MAB", "RAM",	    "PMEM",
	};
	static const char *const hops[] = { "", "core, same node ", "node, same socket ",
					    "socket, same board ", "board " };
	unsigned int levels = source->levels & ~(NOT_AVAILABLE | HIT | MISS);

	if (has_level_number(source)) {
		buffer_string(out, source->remote ? "Remote " : "");
		buffer_string(out, source->hops < ARRAY_SIZE(hops) ? hops[source->hops] : "");
		buffer_string(out, by_number[source->level]);
	} else {
		print_alternatives(out, levels, by_bit);
		if (!levels)
			return;
	}
	if (source->levels & HIT)
		buffer_string(out, " hit");
	else
		buffer_string(out, source->levels & MISS ? " miss" : " ");
}

u32 data_source_code(u64 bits, enum data_source_part part)
{
	struct data_source source = unpack(bits);
	u32 numbered = source.level << 4 | source.remote << 3 | source.hops;

	switch (part) {
	case SOURCE_OPERATION:
		return source.operation & -source.operation;
	case SOURCE_LEVEL:
		if (has_level_number(&source))
			return numbered << 16 | (source.levels & (HIT | MISS));
		return source.levels & ~(NOT_AVAILABLE | HIT | MISS) ? source.levels : 0;
	case SOURCE_SNOOP:
		return (source.snoop | source.more_snoop << SNOOP_BITS) ?: NOT_AVAILABLE;
	case SOURCE_TLB:
		return source.tlb ?: NOT_AVAILABLE;
	case SOURCE_LOCK:
		return source.lock & NOT_AVAILABLE ?: source.lock;
	default:
		return !source.blocked || (source.blocked & NOT_AVAILABLE) ? NOT_AVAILABLE :
									     source.blocked;
	}
}

void data_source_print(struct buffer *out, u64 bits, enum data_source_part part)
{
	static const char *const operations[] = { "N/A", "LOAD", "STORE", "PFETCH", "EXEC" };
	static const char *const snoops[] = { "N/A", "None", "Hit", "Miss", "HitM", "Fwd", "Peer" };
	static const char *const tlbs[] = { "N/A", [3] = "L1", "L2", "Walker", "Fault" };
	struct data_source source = unpack(bits);
	u32 code = data_source_code(bits, part);

	switch (part) {
	case SOURCE_OPERATION:
		buffer_string(out, code ? operations[__builtin_ctz(code)] : "No");
		break;
	case SOURCE_LEVEL:
		print_level(out, &source);
		break;
	case SOURCE_SNOOP:
		print_alternatives(out, code, snoops);
		break;
	case SOURCE_TLB:
		print_alternatives(out, code & ~(HIT | MISS), tlbs);
		buffer_string(out, code & HIT ? " hit" : "");
		buffer_string(out, code & MISS ? " miss" : "");
		break;
	case SOURCE_LOCK:
		buffer_string(out, code == NOT_AVAILABLE ? "N/A" : code == LOCKED ? "Yes" : "No");
		break;
	default:
		buffer_string(out, code == NOT_AVAILABLE ? " N/A" : "");
		buffer_string(out, code & BLOCKED_BY_DATA ? " Data" : "");
		buffer_string(out, code & BLOCKED_BY_ADDRESS ? " Addr" : "");
	}
}
