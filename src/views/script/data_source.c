/* The field data_src: where a memory access was served from. */
#include "views/script/printer.h"

/* perf cuts the column off here. */
#define LONGEST_TEXT 99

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

	if (source->level && source->level != LEVEL_NOT_AVAILABLE) {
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

static void describe(struct buffer *out, const struct data_source *source)
{
	static const char *const operations[] = { "N/A", "LOAD", "STORE", "PFETCH", "EXEC" };
	static const char *const snoops[] = { "N/A", "None", "Hit", "Miss", "HitM", "Fwd", "Peer" };
	static const char *const tlbs[] = { "N/A", [3] = "L1", "L2", "Walker", "Fault" };

	buffer_string(out, " |OP ");
	buffer_string(out, source->operation ? operations[__builtin_ctz(source->operation)] : "No");
	buffer_string(out, "|LVL ");
	print_level(out, source);
	buffer_string(out, "|SNP ");
	print_alternatives(out, source->snoop | source->more_snoop << SNOOP_BITS, snoops);
	buffer_string(out, "|TLB ");
	print_alternatives(out, source->tlb & ~(HIT | MISS), tlbs);
	buffer_string(out, source->tlb & HIT ? " hit" : "");
	buffer_string(out, source->tlb & MISS ? " miss" : "");
	buffer_string(out, "|LCK ");
	if (source->lock & NOT_AVAILABLE)
		buffer_string(out, "N/A");
	else
		buffer_string(out, source->lock & LOCKED ? "Yes" : "No");
	buffer_string(out, "|BLK ");
	if (!source->blocked || (source->blocked & NOT_AVAILABLE)) {
		buffer_string(out, " N/A");
		return;
	}
	buffer_string(out, source->blocked & BLOCKED_BY_DATA ? " Data" : "");
	buffer_string(out, source->blocked & BLOCKED_BY_ADDRESS ? " Addr" : "");
}

/* The column is as wide as its widest entry so far. */
void print_data_source(const struct line *line)
{
	struct data_source source = unpack(line->sample->data_src);
	size_t *width = &line->printer->data_source_width;
	struct buffer *out = line->out;
	size_t start = out->size;

	buffer_hex(out, line->sample->data_src, COLUMN_WIDTH);
	describe(out, &source);
	out->size = MIN(out->size, start + LONGEST_TEXT);
	*width = MAX(*width, out->size - start);
	buffer_repeat(out, ' ', start + *width - out->size);
}
