#include "tools/inject/callchains.h"

#include "formats/perfdata/recompose.h"

static struct error *prepare(UNUSED struct inject_stage *stage, struct inject *inject)
{
	bool found = false;

	vector_for_each(event, &inject->events.list) {
		struct attr attr = (*event)->attr;

		if (!event_has_stack_copies(*event))
			continue;
		attr_make_plain(&attr, false);
		attr.sample_stack_user = 0;
		TRY(inject_set_attr(inject, *event, &attr));
		found = true;
	}
	if (found)
		return NULL;
	return error_because(REASON_NO_STACK_COPIES,
			     error_create(ERROR_USAGE, "%s: it has no stack copies to convert",
					  inject->session->recording->path));
}

/* Return addresses are stored less one, as perf stores them, so they name the calling function. */
static struct error *write_sample(struct rewrite *rewrite, const struct stack *stack)
{
	AUTO_FREE VECTOR(u64) addresses = {};
	size_t first = stack->count;

	while (stack->end != STACK_NOT_UNWOUND && first &&
	       stack->frames[first - 1].mode == CPU_MODE_USER)
		first--;
	for (size_t i = first; i < stack->count; i++)
		TRY_ALLOC(vector_push(&addresses, stack->frames[i].address));
	recompose_with_chain(
		rewrite->out, rewrite->record, rewrite->sample,
		&(struct plain_chain){ .addresses = addresses.items, .count = addresses.count });
	rewrite->replaced = true;
	return NULL;
}

static struct error *convert(UNUSED struct inject_stage *stage, struct rewrite *rewrite)
{
	const struct stack_request request = { .max_frames = SIZE_MAX, .addresses_only = true };
	const struct record *record = rewrite->record;
	struct stack stack;

	if (!rewrite->sample || !event_has_stack_copies(record->event))
		return NULL;
	TRY(resolver_stack(rewrite->resolver, rewrite->item, rewrite->sample, request, &stack));
	resolver_account(rewrite->resolver, NULL, 0);
	return write_sample(rewrite, &stack);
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
