#include "tools/inject/callchains.h"

#define UNWINDING_FIELDS (SAMPLE_REGS_USER | SAMPLE_STACK_USER)

/* Where the parts of a sample that change begin and end. */
struct cuts {
	const u8 *chain, *after_chain, *registers, *after_stack;
};

static bool is_convertible(const struct event *event)
{
	u64 needed = SAMPLE_CALLCHAIN | UNWINDING_FIELDS;

	return (event->attr.sample_type & needed) == needed;
}

static struct error *prepare(UNUSED struct inject_stage *stage, struct inject *inject)
{
	bool found = false;

	vector_for_each(event, &inject->events.list) {
		struct attr attr = (*event)->attr;

		if (!is_convertible(*event))
			continue;
		attr.sample_type &= ~UNWINDING_FIELDS;
		attr.flags &= ~ATTR_EXCLUDE_CALLCHAIN_USER;
		attr.sample_regs_user = 0;
		attr.sample_stack_user = 0;
		TRY(inject_set_attr(inject, *event, &attr));
		found = true;
	}
	if (found)
		return NULL;
	return error_create(
		ERROR_USAGE,
		"%s: --convert-callchain needs a recording made with --call-graph dwarf",
		inject->session->recording->path);
}

static const u8 *words_end(const struct words *words)
{
	return words->data + words->count * sizeof(u64);
}

static struct cuts find_cuts(const struct sample *sample)
{
	struct cuts cuts = { .chain = sample->callchain.data - sizeof(u64),
			     .after_chain = words_end(&sample->callchain) };
	u64 capacity = sample->user_stack_capacity;

	if (sample->branches.counters.data)
		cuts.registers = words_end(&sample->branches.counters);
	else if (sample->branches.words.data)
		cuts.registers = words_end(&sample->branches.words);
	else if (sample->raw.data)
		cuts.registers = sample->raw.data + sample->raw.size;
	else
		cuts.registers = cuts.after_chain;
	/* The ABI, the registers, the capacity; and unless that is 0, the copy and its size. */
	cuts.after_stack = cuts.registers +
			   (sample->user_registers.values.count + 2) * sizeof(u64) +
			   (capacity ? capacity + sizeof(u64) : 0);
	return cuts;
}

static size_t kernel_part(const struct words *chain)
{
	size_t count = 0;

	while (count < chain->count && words_at(chain, count) != CONTEXT_USER)
		count++;
	return count;
}

/* Return addresses are stored less one, as perf stores them, so they name the calling function. */
static void write_chain(struct composer *out, const struct words *chain, const struct stack *stack,
			size_t room)
{
	size_t kept = kernel_part(chain), first = stack->count;

	while (first && stack->frames[first - 1].mode == CPU_MODE_USER)
		first--;

	size_t added = room > kept + 1 ? MIN(stack->count - first, room - kept - 1) : 0;

	if (stack->end == STACK_NOT_UNWOUND) {
		kept = chain->count;
		added = 0;
	}
	compose_u64(out, kept + (added ? added + 1 : 0));
	buffer_append(&out->out, chain->data, kept * sizeof(u64));
	if (added)
		compose_u64(out, CONTEXT_USER);
	for (size_t i = first; i < first + added; i++)
		compose_u64(out, stack->frames[i].address);
}

static struct error *convert(UNUSED struct inject_stage *stage, struct rewrite *rewrite)
{
	const struct stack_request request = { .max_frames = SIZE_MAX, .addresses_only = true };
	const struct record *record = rewrite->record;
	struct composer *out = rewrite->out;
	struct stack stack;

	if (!rewrite->sample || !is_convertible(record->event))
		return NULL;
	TRY(resolver_stack(rewrite->resolver, rewrite->item, rewrite->sample, request, &stack));
	resolver_account(rewrite->resolver, NULL, 0);

	struct cuts cuts = find_cuts(rewrite->sample);
	const u8 *body = record->data + RECORD_HEADER_SIZE, *end = record->data + record->size;
	size_t others = record->size - (cuts.after_stack - cuts.registers) -
			rewrite->sample->callchain.count * sizeof(u64);
	size_t begun = compose_begin(out, record->type, record->misc);

	buffer_append(&out->out, body, cuts.chain - body);
	write_chain(out, &rewrite->sample->callchain, &stack,
		    (UINT16_MAX - align_up(others, sizeof(u64))) / sizeof(u64));
	buffer_append(&out->out, cuts.after_chain, cuts.registers - cuts.after_chain);
	buffer_append(&out->out, cuts.after_stack, end - cuts.after_stack);
	compose_end(out, begun);
	rewrite->replaced = true;
	return NULL;
}

static void destroy(struct inject_stage *stage)
{
	free(stage);
}

struct error *inject_callchains(struct inject *inject)
{
	struct inject_stage *stage = malloc(sizeof(*stage));

	TRY_ALLOC(stage);
	*stage = (struct inject_stage){
		.replay = true, .prepare = prepare, .rewrite = convert, .destroy = destroy
	};
	return inject_add_stage(inject, stage);
}
