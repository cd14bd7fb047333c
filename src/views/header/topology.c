/* The sections that only -I shows. */
#include "views/cpu_list.h"
#include "views/header/sections.h"
#include "views/units.h"

#define WORD_BITS 64
#define FIRST_VERSION_WITH_DOMAIN_NAMES 17

/* Steps over a list of strings, and returns the section as it was before. */
static struct section take_strings(struct section *section)
{
	struct section before = *section;

	for_each_entry(i, cursor_u32(&section->cursor), section) feature_string(&section->cursor);
	return before;
}

static void print_strings(struct section *section, const char *label)
{
	for_each_entry(i, cursor_u32(&section->cursor), section) print_string(section, label, "\n");
}

/* Later versions of perf appended the IDs of cores and sockets, and then the dies. */
void print_cpu_topology(struct section *section)
{
	u64 cpus = section->recording->environment.cpus_available;
	struct cursor *cursor = &section->cursor, ids = {};
	bool has_dies = false;

	print_strings(section, "# sibling sockets : ");

	struct section threads = take_strings(section);
	bool has_ids = cursor_left(cursor) >= cpus * 2 * sizeof(u32) && cpus;

	if (has_ids)
		ids = cursor_split(cursor, cpus * 2 * sizeof(u32));
	if (has_ids && cursor_left(cursor) >= sizeof(u32)) {
		has_dies = load_u32(cursor->at, cursor->swap);
		print_strings(section, "# sibling dies    : ");
	}
	print_strings(&threads, "# sibling threads : ");
	if (!has_ids) {
		buffer_string(section->out,
			      "# Core ID and Socket ID information is not available\n");
		return;
	}
	for_each_entry(cpu, cpus, section)
	{
		buffer_printf(section->out, "# CPU %" PRIu64 ": Core ID %d, ", cpu,
			      (s32)cursor_u32(&ids));
		if (has_dies)
			buffer_printf(section->out, "Die ID %d, ", (s32)cursor_u32(cursor));
		buffer_printf(section->out, "Socket ID %d\n", (s32)cursor_u32(&ids));
	}
}

void print_numa_topology(struct section *section)
{
	struct cursor *cursor = &section->cursor;

	for_each_entry(i, cursor_u32(cursor), section)
	{
		u32 node = cursor_u32(cursor);
		u64 total = cursor_u64(cursor), unused = cursor_u64(cursor);

		buffer_printf(section->out,
			      "# node%u meminfo  : total = %" PRIu64 " kB, free = %" PRIu64
			      " kB\n# node%u",
			      node, total, unused, node);
		print_string(section, " cpu list : ", "\n");
	}
}

void print_caches(struct section *section)
{
	CLEANUP(buffer_deinit) struct buffer line = {};
	struct cursor *cursor = &section->cursor;

	cursor_skip(cursor, sizeof(u32)); /* version */
	buffer_string(section->out, "# CPU cache info:\n");
	for_each_entry(i, cursor_u32(cursor), section)
	{
		u32 level = cursor_u32(cursor);

		cursor_skip(cursor, 3 * sizeof(u32)); /* line size, sets, ways */
		line.size = 0;
		buffer_printf(&line, "#  L%u %-15s", level, feature_string(cursor));
		buffer_printf(&line, " %8s", feature_string(cursor));
		buffer_printable(section->out, buffer_terminate(&line));
		print_string(section, " [", "]\n");
	}
	section->out->failed |= line.failed;
}

void print_memory_topology(struct section *section)
{
	struct cursor *cursor = &section->cursor;

	cursor_skip(cursor, sizeof(u64)); /* version */

	u64 block_size = cursor_u64(cursor), nodes = cursor_u64(cursor);

	buffer_printf(section->out, "# memory nodes (nr %" PRIu64 ", block size 0x%" PRIx64 "):\n",
		      nodes, block_size);
	for_each_entry(i, nodes, section)
	{
		buffer_printf(section->out, "#  %3" PRIu64 " [", cursor_u64(cursor));
		cursor_skip(cursor, sizeof(u64)); /* the number of bits, once more */

		u64 words = add_saturating(cursor_u64(cursor), WORD_BITS - 1) / WORD_BITS,
		    blocks = 0;
		struct cursor bitmap = *cursor;

		for (u64 word = 0; word < words && !cursor->failed; word++)
			blocks += __builtin_popcountll(cursor_u64(cursor));
		print_size(section->out, blocks * block_size);
		buffer_string(section->out, "]: ");
		bitmap_print(&bitmap, words, sizeof(u64), section->out);
		buffer_char(section->out, '\n');
	}
}

void print_hybrid_topology(struct section *section)
{
	buffer_string(section->out, "# hybrid cpu system:\n");
	for_each_entry(i, cursor_u32(&section->cursor), section)
	{
		print_string(section, "# ", " cpu list : ");
		print_string(section, "", "\n");
	}
}

static void print_domains(struct section *section, u32 version)
{
	u32 count = cursor_u32(&section->cursor);

	buffer_printf(section->out, "# nr_domains\t: %u\n", count);
	for_each_entry(i, count, section)
	{
		buffer_printf(section->out, "# Domain\t\t: %u\n", cursor_u32(&section->cursor));
		if (version >= FIRST_VERSION_WITH_DOMAIN_NAMES)
			print_string(section, "# Domain name      : ", "\n");
		print_string(section, "# Domain cpu map   : ", "\n");
		print_string(section, "# Domain cpu list  : ", "\n");
	}
}

void print_scheduling_domains(struct section *section)
{
	struct cursor *cursor = &section->cursor;
	u32 version = cursor_u32(cursor);

	buffer_printf(section->out, "# schedstat version\t: %u\n# Maximum sched domains\t: %u\n",
		      version, cursor_u32(cursor));
	while (cursor_left(cursor) >= 2 * sizeof(u32)) {
		buffer_printf(section->out, "# cpu\t\t: %u\n", cursor_u32(cursor));
		print_domains(section, version);
	}
}
