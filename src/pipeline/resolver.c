#include "pipeline/resolver_state.h"
#include "pipeline/unwinding/samples.h"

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

void resolver_expect_renderings(struct resolver *resolver)
{
	resolver->locator.memos_are_renderings = true;
}

void resolver_share(struct resolver *resolver, struct location_exchange *exchange, u32 number,
		    u32 count)
{
	resolver->locator.exchange = exchange;
	resolver->locator.next_index += number;
	resolver->locator.index_step = count;
}

void *resolver_reserve(struct resolver *resolver, size_t size)
{
	return arena_reserve(&resolver->locator.arena, size);
}

void resolver_begin_warming(struct resolver *resolver, const struct item *items, size_t count)
{
	warming_begin(&resolver->warming, &resolver->locator, items, count);
	for (size_t i = 0; resolver->unwinder && i < count; i++)
		sample_prefetch_rule(resolver->unwinder, items[i].scene, &items[i].record);
}

void resolver_warm(struct resolver *resolver, unsigned int step)
{
	warming_advance(&resolver->warming, &resolver->locator, step);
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

struct tally *resolver_tally(struct resolver *resolver)
{
	return &resolver->tally;
}

struct error *resolver_check(const struct resolver *resolver)
{
	const struct locator *locator = &resolver->locator;

	return locator->out_of_memory || locator->catalog->out_of_memory ? error_no_memory() : NULL;
}
