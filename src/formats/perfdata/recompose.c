#include "formats/perfdata/recompose.h"

/* Where the parts of a sample that change begin and end. */
struct cuts {
	const u8 *body, *chain, *after_chain, *registers, *stack, *after_stack, *end;
};

bool event_has_stack_copies(const struct event *event)
{
	u64 needed = SAMPLE_CALLCHAIN | SAMPLE_REGS_USER | SAMPLE_STACK_USER;

	return (event->attr.sample_type & needed) == needed;
}

void attr_make_plain(struct attr *attr, bool keeps_registers)
{
	attr->sample_type &= ~SAMPLE_STACK_USER;
	attr->flags &= ~ATTR_EXCLUDE_CALLCHAIN_USER;
	if (keeps_registers)
		return;
	attr->sample_type &= ~SAMPLE_REGS_USER;
	attr->sample_regs_user = 0;
}

static const u8 *words_end(const struct words *words)
{
	return words->data + words->count * sizeof(u64);
}

static struct cuts find_cuts(const struct record *record, const struct sample *sample)
{
	struct cuts cuts = { .body = record->data + RECORD_HEADER_SIZE,
			     .chain = sample->callchain.data - sizeof(u64),
			     .after_chain = words_end(&sample->callchain),
			     .end = record->data + record->size };
	u64 capacity = sample->user_stack_capacity;

	if (sample->branches.counters.data)
		cuts.registers = words_end(&sample->branches.counters);
	else if (sample->branches.words.data)
		cuts.registers = words_end(&sample->branches.words);
	else if (sample->raw.data)
		cuts.registers = sample->raw.data + sample->raw.size;
	else
		cuts.registers = cuts.after_chain;
	/* The ABI and the registers; then the capacity and, unless that is 0, the copy and its
	 * size. */
	cuts.stack = cuts.registers + (1 + sample->user_registers.values.count) * sizeof(u64);
	cuts.after_stack = cuts.stack + sizeof(u64) + (capacity ? capacity + sizeof(u64) : 0);
	return cuts;
}

static void copy_part(struct composer *out, const u8 *start, const u8 *end)
{
	buffer_append(&out->out, start, end - start);
}

void recompose_with_stack(struct composer *out, const struct record *record,
			  const struct sample *sample, struct bytes stack)
{
	struct cuts cuts = find_cuts(record, sample);
	size_t begun = compose_begin(out, record->type, record->misc);

	copy_part(out, cuts.body, cuts.stack);
	compose_u64(out, stack.size);
	if (stack.size) {
		buffer_append(&out->out, stack.data, stack.size);
		compose_u64(out, stack.size);
	}
	copy_part(out, cuts.after_stack, cuts.end);
	compose_end(out, begun);
}

static size_t kernel_part(const struct words *chain)
{
	size_t count = 0;

	while (count < chain->count && words_at(chain, count) != CONTEXT_USER)
		count++;
	return count;
}

size_t plain_chain_room(const struct record *record, const struct sample *sample)
{
	struct cuts cuts = find_cuts(record, sample);
	/* The marker before the user part takes no more than the copy's size did. */
	size_t others = record->size - (cuts.after_stack - cuts.stack) + sizeof(u64);

	return (UINT16_MAX - MIN(align_up(others, sizeof(u64)), UINT16_MAX)) / sizeof(u64);
}

void recompose_with_chain(struct composer *out, const struct record *record,
			  const struct sample *sample, const struct plain_chain *chain)
{
	struct cuts cuts = find_cuts(record, sample);
	size_t added = MIN(chain->count, plain_chain_room(record, sample));
	size_t kept = added ? kernel_part(&sample->callchain) : sample->callchain.count;
	size_t begun = compose_begin(out, record->type, record->misc | chain->misc);

	copy_part(out, cuts.body, cuts.chain);
	compose_u64(out, kept + (added ? added + 1 : 0));
	buffer_append(&out->out, sample->callchain.data, kept * sizeof(u64));
	if (added)
		compose_u64(out, CONTEXT_USER);
	for (size_t i = 0; i < added; i++)
		compose_u64(out, chain->addresses[i]);
	copy_part(out, cuts.after_chain, chain->keeps_registers ? cuts.stack : cuts.registers);
	copy_part(out, cuts.after_stack, cuts.end);
	compose_end(out, begun);
}

void recompose_with_times(struct composer *out, const struct record *record, u64 time, u64 period)
{
	const u64 between = SAMPLE_ADDR | SAMPLE_ID | SAMPLE_STREAM_ID | SAMPLE_CPU;
	struct cursor rest =
		cursor_over((struct bytes){ record->data, record->size }, record->swap);
	size_t words_between = __builtin_popcountll(record->event->attr.sample_type & between);
	struct bytes head = cursor_bytes(&rest, record->event->time_offset);

	buffer_append(&out->out, head.data, head.size);
	cursor_skip(&rest, sizeof(time));
	compose_u64(out, time);
	while (words_between--)
		compose_u64(out, cursor_u64(&rest));
	cursor_skip(&rest, sizeof(period));
	compose_u64(out, period);
	buffer_append(&out->out, rest.at, cursor_left(&rest));
}
