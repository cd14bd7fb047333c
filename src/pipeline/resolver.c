#include "pipeline/resolver.h"

#include "pipeline/locator.h"
#include "pipeline/tally.h"
#include "pipeline/unwinding/binaries.h"
#include "pipeline/unwinding/marks.h"
#include "pipeline/unwinding/samples.h"

#define ESTIMATE_ITEMS 64

/* Its caller tells its name, unless that is folded too. */
#define FRAMES_FOR_A_FOLDED_LEAF 8

struct resolver {
	struct locator locator;
	struct unwinder *unwinder; /* created when first needed */
	VECTOR(struct frame) frames;
	struct tally tally;
	struct unnamed *last_unnamed; /* in the tally */
};

/* A stack in the making. */
struct builder {
	struct resolver *resolver;
	const struct scene *scene;
	const struct sample *sample;
	struct stack_request request;
	struct chain_marks marks;
};

struct error *resolver_create(struct catalog *catalog, struct resolver **resolver)
{
	TRY_ALLOC(*resolver = aligned_alloc(CACHE_LINE, sizeof(**resolver)));
	memset(*resolver, 0, sizeof(**resolver));
	locator_init(&(*resolver)->locator, catalog);
	return NULL;
}

void resolver_destroy(struct resolver *resolver)
{
	if (!resolver)
		return;
	unwinder_destroy(resolver->unwinder);
	vector_deinit(&resolver->frames);
	tally_deinit(&resolver->tally);
	locator_deinit(&resolver->locator);
	free(resolver);
}

void resolver_frame(struct resolver *resolver, const struct scene *scene, enum cpu_mode mode,
		    u64 address, struct frame *frame)
{
	locator_find(&resolver->locator, scene, address, locator_tag(scene, mode, false), frame);
}

void resolver_begin_warming(struct resolver *resolver, const struct item *items, size_t count,
			    struct warming *warming)
{
	struct probe *probe = warming->probes;

	for (const struct item *item = items; item < items + count; item++) {
		if (item->record.type != RECORD_SAMPLE)
			continue;
		probe->address = sample_peek_ip(&item->record);
		probe->tag = locator_tag(item->scene, record_cpu_mode(&item->record), false);
		probe->scene = item->scene;
		prefetch_line(locator_set_of(&resolver->locator, probe->address, probe->tag));
		probe++;
	}
	warming->count = probe - warming->probes;
}

void resolver_finish_warming(struct resolver *resolver, struct warming *warming)
{
	locator_warm(&resolver->locator, warming);
}

void resolver_keep_memo(struct resolver *resolver, const struct frame *frame, union memo memo)
{
	struct frame *recent = locator_recall(&resolver->locator, frame->address, frame->tag);

	if (recent)
		recent->memo = memo;
}

struct frame resolver_locate_any_mode(struct resolver *resolver, const struct scene *scene,
				      enum cpu_mode mode, u64 address)
{
	struct frame frame = { address, resolver_locate(resolver, scene, mode, address), mode };
	bool in_kernel = mode == CPU_MODE_KERNEL || mode == CPU_MODE_GUEST_KERNEL;

	/* Old recordings map the kernel from address 0, over all of user space. */
	if (frame.location->object && (!in_kernel || frame.location->symbol.name))
		return frame;

	mode = cpu_mode_counterpart(mode);

	struct location *other = resolver_locate(resolver, scene, mode, address);

	return other->object ? (struct frame){ address, other, mode } : frame;
}

static bool has_lbr_stacks(const struct event *event)
{
	return event_has(event, SAMPLE_BRANCH_STACK) &&
	       (event->attr.branch_sample_type & BRANCH_CALL_STACK);
}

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

static inline void add_frame(const struct builder *builder, enum cpu_mode mode, u64 address,
			     bool is_return)
{
	struct resolver *resolver = builder->resolver;

	if (resolver->frames.count >= builder->request.max_frames)
		return;

	struct frame *frame = &resolver->frames.items[resolver->frames.count++];

	if (builder->request.addresses_only)
		*frame = (struct frame){ address, &resolver->locator.unmapped, mode };
	else
		locator_find(&resolver->locator, builder->scene, address,
			     locator_tag(builder->scene, mode, is_return), frame);
}

static struct error *need_unwinder(struct resolver *resolver)
{
	return resolver->unwinder ? NULL : unwinder_create(&resolver->unwinder);
}

static enum arch recorded_arch(const struct resolver *resolver)
{
	return resolver->locator.catalog->recording->environment.arch;
}

static enum cpu_mode mode_after_marker(u64 marker)
{
	switch (marker) {
	case CONTEXT_KERNEL:
		return CPU_MODE_KERNEL;
	case CONTEXT_USER:
	case CONTEXT_USER_DEFERRED:
		return CPU_MODE_USER;
	case CONTEXT_HYPERVISOR:
		return CPU_MODE_HYPERVISOR;
	case CONTEXT_GUEST_KERNEL:
		return CPU_MODE_GUEST_KERNEL;
	case CONTEXT_GUEST_USER:
		return CPU_MODE_GUEST_USER;
	default:
		return CPU_MODE_UNKNOWN;
	}
}

static void add_leaf_caller(const struct builder *builder, const struct words *chain, size_t leaf)
{
	u64 caller;

	if (sample_leaf_caller(builder->resolver->unwinder, recorded_arch(builder->resolver),
			       builder->scene, builder->sample, words_at(chain, leaf), &caller) &&
	    (leaf + 1 == chain->count || caller != words_at(chain, leaf + 1)))
		add_frame(builder, CPU_MODE_USER, caller, true);
}

/* A recorder that unwinds has taken one off each return address already. */
static inline bool holds_return_addresses(const struct builder *builder, enum cpu_mode mode)
{
	return mode != CPU_MODE_USER || builder->marks.end == STACK_NOT_UNWOUND;
}

/*
 * The first address after a marker is where the thread was; the others are return addresses. This is
 * the hot loop, and `is_plain` rules out all that is rare. There must be room for the frames.
 */
static ALWAYS_INLINE void add_addresses(const struct builder *builder, struct words chain,
					bool has_link_register, bool is_plain)
{
	struct resolver *resolver = builder->resolver;
	const struct scene *scene = builder->scene;
	struct frame *frame = resolver->frames.items + resolver->frames.count;
	enum cpu_mode mode = CPU_MODE_USER;
	u64 tag = locator_tag(scene, mode, false);
	u64 caller_tag = locator_tag(scene, mode, holds_return_addresses(builder, mode));
	bool is_return = false;

	chain.swap &= !is_plain;
	for (size_t i = 0; i < chain.count; i++) {
		u64 address = words_at(&chain, i);

		if (unlikely(address >= CONTEXT_FIRST)) {
			/* All that can follow is a cookie whose chain never came. */
			if (address == CONTEXT_USER_DEFERRED && i + 2 == chain.count)
				break;
			mode = mode_after_marker(address);
			is_return = false;
			tag = locator_tag(scene, mode, false);
			caller_tag = locator_tag(scene, mode, holds_return_addresses(builder, mode));
		} else if (is_plain) {
			locator_find(&resolver->locator, scene, address, tag, frame++);
			tag = caller_tag;
		} else {
			add_frame(builder, mode, address, is_return);
			if (unlikely(has_link_register) && !is_return && mode == CPU_MODE_USER)
				add_leaf_caller(builder, &chain, i);
			is_return = holds_return_addresses(builder, mode);
		}
	}
	if (is_plain)
		resolver->frames.count = frame - resolver->frames.items;
}

static NEVER_INLINE struct error *add_any_chain(const struct builder *builder,
						const struct words *chain)
{
	const struct sample *sample = builder->sample;
	bool has_link_register = sample->user_registers.mask && !sample->user_stack.size &&
				 holds_return_addresses(builder, CPU_MODE_USER);

	TRY(reserve_frames(builder->resolver, 2 * chain->count));
	if (has_link_register)
		TRY(need_unwinder(builder->resolver));
	add_addresses(builder, *chain, has_link_register, false);
	return NULL;
}

static ALWAYS_INLINE struct error *add_chain(const struct builder *builder,
					     const struct words *chain)
{
	struct resolver *resolver = builder->resolver;
	size_t most = resolver->frames.count + chain->count;

	if (unlikely(chain->swap || builder->sample->user_registers.mask ||
		     builder->request.addresses_only || most > builder->request.max_frames ||
		     most >= resolver->frames.capacity))
		return add_any_chain(builder, chain);
	add_addresses(builder, *chain, false, true);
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
		add_frame(builder, CPU_MODE_USER, sample_branch(sample, i).from, false);
	return NULL;
}

/* There must be room for them, by the request too. */
static void add_unwound_frames(const struct builder *builder, const struct unwound_stack *unwound)
{
	struct resolver *resolver = builder->resolver;
	struct frame *frame = resolver->frames.items + resolver->frames.count;
	const struct unwound_frame *from = unwound->frames;
	u64 tag = locator_tag(builder->scene, CPU_MODE_USER, false);

	resolver->frames.count += unwound->count;
	for (size_t left = unwound->count; left; left--, from++, frame++) {
		u64 address = from->address - from->is_return;

		if (builder->request.addresses_only)
			*frame = (struct frame){ address, &resolver->locator.unmapped, CPU_MODE_USER };
		else
			locator_find(&resolver->locator, builder->scene, address, tag, frame);
	}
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
	TRY(sample_unwind(resolver->unwinder, recorded_arch(resolver), builder->scene,
			  builder->sample, builder->request.max_frames - resolver->frames.count,
			  &unwound));
	if (unwound.count && resolver->frames.count &&
	    vector_last(&resolver->frames)->mode == CPU_MODE_USER)
		resolver->frames.count--;
	TRY(reserve_frames(resolver, unwound.count));
	add_unwound_frames(builder, &unwound);
	stack->end = unwound.end;
	stack->stack_wanted = unwound.stack_wanted;
	resolver->tally.stack_wanted = MAX(resolver->tally.stack_wanted, unwound.stack_wanted);
	return NULL;
}

/*
 * How many items this one stands for in an estimate, or 0 if it is left out. The first ones all
 * count, and then each doubling of the recording adds the same few.
 */
static u64 estimate_weight(u64 sequence)
{
	u64 stride = BIT(63 - __builtin_clzll(sequence / ESTIMATE_ITEMS | 1));

	return sequence & (stride - 1) ? 0 : stride;
}

/* Telling takes the leaf's unwind rule, which is too slow to find for every sample of every view.
 */
static NEVER_INLINE struct error *count_skipped_caller(const struct builder *builder, const struct item *item, u64 weight)
{
	struct resolver *resolver = builder->resolver;
	size_t leaf = 0;

	if (builder->request.addresses_only || item->event->synthesized ||
	    has_lbr_stacks(item->record.event))
		return NULL;
	while (leaf < resolver->frames.count && resolver->frames.items[leaf].mode != CPU_MODE_USER)
		leaf++;
	if (leaf + 1 >= resolver->frames.count)
		return NULL;
	TRY(need_unwinder(resolver));

	const struct frame *frames = &resolver->frames.items[leaf];
	struct code_map code = scene_code_map(builder->scene);

	if (unwind_chain_skips_caller(resolver->unwinder, &code, frames[0].address,
				      frames[1].address, builder->sample->user_registers.mask))
		resolver->tally.skipped_callers += weight;
	return NULL;
}

static ALWAYS_INLINE struct error *add_all_frames(const struct builder *builder, const struct event *event,
				    struct stack *stack)
{
	struct resolver *resolver = builder->resolver;
	const struct sample *sample = builder->sample;

	if (has_lbr_stacks(event))
		TRY(add_lbr_stack(builder));
	else
		TRY(add_chain(builder, &sample->callchain));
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
					 item->scene,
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
	const struct builder builder = { resolver, item->scene, sample, request,
					 chain_marks_of(&item->record) };
	u64 weight = request.checks_every_leaf ? 1 : estimate_weight(item->sequence);

	*stack = (struct stack){ .end = builder.marks.end, .is_joined = builder.marks.is_joined };
	resolver->frames.count = 0;
	TRY(add_all_frames(&builder, item->record.event, stack));
	if (unlikely(weight) && stack->end == STACK_NOT_UNWOUND)
		TRY(count_skipped_caller(&builder, item, weight));
	if (unlikely(resolver->locator.catalog->options.hides_frame))
		hide_frames(resolver);
	resolver->tally.stack_ends[stack->end]++;
	resolver->tally.joined_stacks += stack->is_joined;
	stack->frames = resolver->frames.items;
	stack->count = resolver->frames.count;
	return NULL;
}

static void account_unnamed(struct resolver *resolver, const struct location *location)
{
	struct tally *tally = &resolver->tally;
	struct unnamed *unnamed = resolver->last_unnamed;

	if (!unnamed || unnamed->object != location->object ||
	    unnamed->reason != location->symbol.reason)
		unnamed = tally_unnamed(tally, location->object, location->symbol.reason);
	resolver->last_unnamed = unnamed;
	if (!unnamed) {
		resolver->locator.out_of_memory = true;
		return;
	}
	unnamed->frames++;
	unnamed->samples += unnamed->last_sample != tally->samples;
	unnamed->last_sample = tally->samples;
}

/* A sample counts once, for the object of its innermost such frame. */
static NEVER_INLINE void account_ambiguous(struct resolver *resolver, const struct frame *frames,
					   size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (!frames[i].location->symbol.is_ambiguous)
			continue;
		if (!tally_add_ambiguous(&resolver->tally, frames[i].location->object, 1))
			resolver->locator.out_of_memory = true;
		return;
	}
}

static NEVER_INLINE void account_unusual(struct resolver *resolver, const struct frame *frames,
					 size_t count, size_t first)
{
	for (size_t i = first; i < count; i++) {
		if (!frames[i].is_ordinary && frames[i].location->symbol.reason)
			account_unnamed(resolver, frames[i].location);
	}
	if (unlikely(resolver->locator.met_doubt))
		account_ambiguous(resolver, frames, count);
	resolver->locator.met_doubt = false;
}

void resolver_account_from(struct resolver *resolver, const struct frame *frames, size_t count,
			   size_t first)
{
	/* Where a hardware trace begins, there is no address to name. */
	if (unlikely(count == 1 && !frames->address))
		return;
	resolver->tally.samples++;
	resolver->tally.frames += count;
	while (first < count && frames[first].is_ordinary)
		first++;
	if (first < count || unlikely(resolver->locator.met_doubt))
		account_unusual(resolver, frames, count, first);
}

struct tally *resolver_tally(struct resolver *resolver)
{
	return &resolver->tally;
}

struct error *resolver_check(const struct resolver *resolver)
{
	const struct locator *locator = &resolver->locator;

	return locator->out_of_memory || locator->catalog->out_of_memory ? error_no_memory() : NULL;
}
