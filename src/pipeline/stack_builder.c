/* A sample's stack, from whatever it has for one: a call chain, branches or a copy to unwind. */
#include "pipeline/chain_walk.h"
#include "pipeline/resolver_state.h"
#include "pipeline/unwinding/binaries.h"
#include "pipeline/unwinding/samples.h"

#define ESTIMATE_ITEMS 64

/* Its caller tells its name, unless that is folded too. */
#define FRAMES_FOR_A_FOLDED_LEAF 8

/* A stack in the making. */
struct builder {
	struct resolver *resolver;
	const struct item *item;
	const struct sample *sample;
	struct stack_request request;
	struct chain_marks marks;
};

bool event_has_stacks(const struct event *event)
{
	return event_has(event, SAMPLE_CALLCHAIN) || event->off_cpu ||
	       (event_has(event, SAMPLE_REGS_USER) && event_has(event, SAMPLE_STACK_USER));
}

static struct error *reserve_frames(struct resolver *resolver, size_t more)
{
	TRY_ALLOC(vector_reserve(&resolver->frames, resolver->frames.count + more));
	return NULL;
}

static inline void find_frame(const struct builder *builder, u64 address, u64 tag,
			      struct frame *frame)
{
	struct locator *locator = &builder->resolver->locator;

	if (builder->request.addresses_only)
		*frame = (struct frame){ address, &locator->unmapped, tag_mode(tag) };
	else
		locator_find(locator, builder->item->scene, address, tag, frame);
}

static inline void add_frame(const struct builder *builder, u64 address, u64 tag)
{
	struct resolver *resolver = builder->resolver;

	if (resolver->frames.count < builder->request.max_frames)
		find_frame(builder, address, tag,
			   &resolver->frames.items[resolver->frames.count++]);
}

static struct error *need_unwinder(struct resolver *resolver)
{
	return resolver->unwinder ? NULL : unwinder_create(&resolver->unwinder);
}

static enum arch recorded_arch(const struct resolver *resolver)
{
	return resolver->locator.catalog->recording->environment.arch;
}

static inline struct chain_walk begin_chain(const struct builder *builder, struct words chain)
{
	return chain_walk_begin(&builder->resolver->locator, builder->item->scene, chain,
				builder->marks.end);
}

/* `rest` is at what follows the leaf in the chain. */
static void add_leaf_caller(const struct builder *builder, u64 leaf, const struct chain_walk *rest,
			    bool swap)
{
	u64 caller;

	if (sample_leaf_caller(builder->resolver->unwinder, recorded_arch(builder->resolver),
			       builder->item->scene, builder->sample, leaf, &caller) &&
	    (rest->at == rest->end || caller != load_u64(rest->at, swap)))
		add_frame(builder, caller, rest->caller_tag);
}

static NEVER_INLINE struct error *add_any_chain(const struct builder *builder,
						const struct words *chain)
{
	const struct sample *sample = builder->sample;
	struct chain_walk walk = begin_chain(builder, *chain);
	bool has_link_register =
		sample->user_registers.mask && !sample->user_stack.size && !walk.is_unwound;
	u64 leaf_tag = walk.tag;

	TRY(reserve_frames(builder->resolver, 2 * chain->count));
	if (has_link_register)
		TRY(need_unwinder(builder->resolver));
	for (u64 address, tag; chain_walk_step(&walk, chain->swap, &address, &tag);) {
		add_frame(builder, address, tag);
		if (unlikely(has_link_register) && tag == leaf_tag)
			add_leaf_caller(builder, address, &walk, chain->swap);
	}
	return NULL;
}

/* Whether each address simply becomes a frame, and the frames have room for that. */
static inline bool is_plain_chain(const struct resolver *resolver, const struct sample *sample,
				  struct stack_request request)
{
	const struct words *chain = &sample->callchain;

	return !chain->swap && !sample->user_registers.mask && !request.addresses_only &&
	       chain->count <= request.max_frames && chain->count < resolver->frames.capacity;
}

static ALWAYS_INLINE struct error *add_first_chain(const struct builder *builder)
{
	struct resolver *resolver = builder->resolver;
	struct chain_walk walk = begin_chain(builder, builder->sample->callchain);
	struct frame *frame = resolver->frames.items;

	if (unlikely(!is_plain_chain(resolver, builder->sample, builder->request)))
		return add_any_chain(builder, &builder->sample->callchain);
	for (u64 address, tag; chain_walk_step(&walk, false, &address, &tag);)
		locator_find(walk.locator, walk.scene, address, tag, frame++);
	resolver->frames.count = frame - resolver->frames.items;
	return NULL;
}

/* The CPU's own stack of calls takes the place of the chain's user part, but for its leaf. */
static NEVER_INLINE struct error *add_lbr_stack(const struct builder *builder)
{
	const struct sample *sample = builder->sample;
	struct words head = sample->callchain;

	for (head.count = 0; head.count < sample->callchain.count; head.count++) {
		if (words_at(&head, head.count) == CONTEXT_USER)
			break;
	}
	if (head.count == sample->callchain.count || !sample->branches.count)
		return add_any_chain(builder, &sample->callchain);
	head.count = MIN(head.count + 2, sample->callchain.count);
	TRY(add_any_chain(builder, &head));
	TRY(reserve_frames(builder->resolver, sample->branches.count));
	for (size_t i = 0; i < sample->branches.count; i++)
		add_frame(builder, sample_branch(sample, i).from,
			  locator_tag(builder->item->scene, CPU_MODE_USER, false));
	return NULL;
}

static NEVER_INLINE struct error *add_unwound(const struct builder *builder, struct stack *stack)
{
	struct resolver *resolver = builder->resolver;
	struct unwound_stack unwound;

	/* A user part in the chain means that the recorder has unwound it already. */
	if (resolver->frames.count >= builder->request.max_frames ||
	    (resolver->frames.count > 1 && vector_last(&resolver->frames)->mode == CPU_MODE_USER))
		return NULL;
	TRY(need_unwinder(resolver));
	TRY(sample_unwind(resolver->unwinder, recorded_arch(resolver), builder->item->scene,
			  builder->sample, builder->request.max_frames - resolver->frames.count,
			  &unwound));
	if (unwound.count && resolver->frames.count &&
	    vector_last(&resolver->frames)->mode == CPU_MODE_USER)
		resolver->frames.count--;
	TRY(reserve_frames(resolver, unwound.count));

	struct frame *frames = resolver->frames.items + resolver->frames.count;
	u64 tag = locator_tag(builder->item->scene, CPU_MODE_USER, false);

	if (builder->request.takes_range && unwound.count && !unwound.frames->is_return &&
	    !resolver->frames.count)
		stack->leaf = locator_find_leaf(&resolver->locator, builder->item,
						unwound.frames->address, tag);
	if (stack->leaf.range)
		*frames =
			name_range_frame(stack->leaf.range, unwound.frames->address, CPU_MODE_USER);
	resolver->frames.count += unwound.count;
	for (size_t i = !!stack->leaf.range, count = unwound.count; i < count; i++)
		find_frame(builder, unwound.frames[i].address - unwound.frames[i].is_return, tag,
			   &frames[i]);
	stack->end = unwound.end;
	stack->stack_wanted = unwound.stack_wanted;
	resolver->tally.stack_wanted = MAX(resolver->tally.stack_wanted, unwound.stack_wanted);
	return NULL;
}

/*
 * How many items this one stands for in an estimate, or 0 if it is left out. The first ones all
 * count, and then each doubling of the recording adds the same few.
 */
static inline u64 estimate_weight(const struct item *item, struct stack_request request)
{
	u64 stride = BIT(63 - __builtin_clzll(item->sequence / ESTIMATE_ITEMS | 1));

	if (request.checks_every_leaf)
		return 1;
	return item->sequence & (stride - 1) ? 0 : stride;
}

/* Telling takes the leaf's unwind rule, which is too slow to find for every sample. */
static NEVER_INLINE struct error *count_skipped_caller(const struct builder *builder, u64 weight)
{
	const struct item *item = builder->item;
	struct resolver *resolver = builder->resolver;
	size_t leaf = 0;

	if (builder->request.addresses_only || item->event->synthesized ||
	    event_has_lbr_stacks(item->record.event))
		return NULL;
	while (leaf < resolver->frames.count && resolver->frames.items[leaf].mode != CPU_MODE_USER)
		leaf++;
	if (leaf + 1 >= resolver->frames.count)
		return NULL;
	TRY(need_unwinder(resolver));

	const struct frame *frames = &resolver->frames.items[leaf];
	struct code_map code = scene_code_map(builder->item->scene);

	if (unwind_chain_skips_caller(resolver->unwinder, &code, frames[0].address,
				      frames[1].address, builder->sample->user_registers.mask))
		resolver->tally.skipped_callers += weight;
	return NULL;
}

static ALWAYS_INLINE struct error *add_all_frames(const struct builder *builder,
						  const struct event *event, struct stack *stack)
{
	struct resolver *resolver = builder->resolver;
	const struct sample *sample = builder->sample;

	if (event_has_lbr_stacks(event))
		TRY(add_lbr_stack(builder));
	else
		TRY(add_first_chain(builder));
	if (unlikely(sample->deferred_callchain.count))
		TRY(add_any_chain(builder, &sample->deferred_callchain));
	if (sample->user_registers.mask && event_has(event, SAMPLE_STACK_USER))
		TRY(add_unwound(builder, stack));
	if (unlikely(resolver->locator.met_doubt))
		locator_settle_doubts(&resolver->locator, resolver->frames.items,
				      resolver->frames.count);
	return NULL;
}

/* Builds the top of the stack aside, so that the resolver's last stack stays valid. */
static NEVER_INLINE struct location *locate_under_callers(struct resolver *resolver,
							  const struct item *item,
							  const struct sample *sample,
							  struct location *leaf)
{
	const struct builder builder = { resolver,
					 item,
					 sample,
					 { .max_frames = FRAMES_FOR_A_FOLDED_LEAF },
					 chain_marks_of(&item->record) };
	const typeof(resolver->frames) last_stack = resolver->frames;

	resolver->frames = (typeof(resolver->frames)){};

	struct error *error = add_all_frames(&builder, item->record.event, &(struct stack){});

	if (error)
		resolver->locator.out_of_memory = true;
	else if (resolver->frames.count && resolver->frames.items->address == sample->ip)
		leaf = resolver->frames.items->location;
	error_destroy(error);
	vector_deinit(&resolver->frames);
	resolver->frames = last_stack;
	return leaf;
}

static NEVER_INLINE void find_sampled_frame(struct resolver *resolver, const struct item *item,
					    const struct sample *sample, struct frame *leaf)
{
	resolver_frame(resolver, item->scene, sample->mode, sample->ip, leaf);
	if (unlikely(resolver->locator.met_doubt) && leaf->location->is_in_doubt &&
	    item->record.type == RECORD_SAMPLE)
		*leaf = (struct frame){
			leaf->address, locate_under_callers(resolver, item, sample, leaf->location),
			leaf->mode
		};
}

void resolver_sampled_frame(struct resolver *resolver, const struct item *item,
			    const struct sample *sample, struct frame *leaf)
{
	const struct frame *recent = locator_recall(&resolver->locator, sample->ip,
						    locator_tag(item->scene, sample->mode, false));

	if (likely(recent))
		*leaf = *recent;
	else
		find_sampled_frame(resolver, item, sample, leaf);
}

/* Without generated code to give the time to, the interpreter's frames are all that there is. */
static NEVER_INLINE void hide_frames(struct resolver *resolver)
{
	bool has_generated = false;
	size_t kept = 0;

	vector_for_each(frame, &resolver->frames) {
		const struct location *location = frame->location;

		has_generated |= location->object && !location->is_hidden &&
				 location->object->identity.kind == OBJECT_JIT;
	}
	if (!has_generated)
		return;
	vector_for_each(frame, &resolver->frames) {
		if (!frame->location->is_hidden)
			resolver->frames.items[kept++] = *frame;
	}
	resolver->frames.count = kept;
}

struct error *resolver_stack(struct resolver *resolver, const struct item *item,
			     const struct sample *sample, struct stack_request request,
			     struct stack *stack)
{
	const struct builder builder = { resolver, item, sample, request,
					 chain_marks_of(&item->record) };
	u64 weight = estimate_weight(item, request);

	*stack = (struct stack){ .end = builder.marks.end, .is_joined = builder.marks.is_joined };
	resolver->frames.count = 0;
	TRY(add_all_frames(&builder, item->record.event, stack));
	if (unlikely(weight) && stack->end == STACK_NOT_UNWOUND)
		TRY(count_skipped_caller(&builder, weight));
	if (unlikely(resolver->locator.catalog->options.hides_frame))
		hide_frames(resolver);
	resolver_count_stack(resolver, stack->end, stack->is_joined);
	stack->frames = resolver->frames.items;
	stack->count = resolver->frames.count;
	return NULL;
}

struct locator *resolver_allow_walk(struct resolver *resolver, const struct item *item,
				    const struct sample *sample, struct stack_request request)
{
	struct locator *locator = &resolver->locator;

	resolver->frames.count = 0;
	if (!is_plain_chain(resolver, sample, request) || !stack_is_call_chain(item, sample) ||
	    locator->met_doubt || locator->catalog->options.hides_frame ||
	    estimate_weight(item, request))
		return NULL;
	return locator;
}

/* During a walk, the resolver's frames are only those that are not ordinary. */
const struct frame *resolver_find_in_walk(struct locator *locator, const struct scene *scene,
					  u64 address, u64 tag)
{
	struct resolver *resolver = container_of(locator, struct resolver, locator);
	struct frame *frame = &resolver->frames.items[resolver->frames.count];

	locator_find(locator, scene, address, tag, frame);
	resolver->frames.count += !frame->is_ordinary;
	return frame;
}

void resolver_note_in_walk(struct locator *locator, const struct name_range *range, u64 address,
			   u64 tag)
{
	struct resolver *resolver = container_of(locator, struct resolver, locator);

	resolver->frames.items[resolver->frames.count++] =
		name_range_frame(range, address, tag_mode(tag));
}
