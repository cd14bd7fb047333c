/* One worker's way from addresses to names. It does the work once for each distinct address. */
#pragma once

#include "pipeline/item.h"
#include "unwind/stack_end.h"

/* A view's own, zero at first: what it rendered, or a number. */
union memo {
	void *rendering;
	_Alignas(sizeof(u64)) u64 number; /* so aligned for atomic access on 32-bit machines too */
};

/* A place in an object. It lives as long as its resolver, and so do its source frames. */
struct location {
	union memo memo;
	u32 index; /* dense in its resolver, for a view's own arrays; but see resolver_share() */
	u16 source_count;
	bool is_in_doubt : 1; /* in a stack, a neighbouring frame may give it another name */
	bool is_merged : 1;   /* one with all generated code of the same name */
	bool is_hidden : 1;   /* by the options, in a stack that has generated code */
	bool is_return : 1;   /* it stands for the call before it */
	bool is_renamed : 1;  /* by its caller, away from the folded function that the DWARF
				 describes */
	struct symbol_match symbol;
	struct object *object; /* the one to show; NULL if the address is not mapped */
	u64 offset;	       /* in the mapped object; 0 if there is none */
	u64 first_address;     /* where it was first met; other processes may have it elsewhere */
	/*
	 * Innermost first; all but the last are inlined. Empty unless the options ask for inline
	 * frames or source lines; with lines alone, just the innermost.
	 */
	const struct source_frame *source;
};

static inline bool location_is_ordinary(const struct location *location)
{
	return !location->symbol.reason && !location->is_hidden;
}

/* The others are quicker to make than to fetch from another worker; see resolver_share(). */
static inline bool location_may_be_shared(const struct location *location)
{
	return location->source_count;
}

/* For a view whose locations may be shared. */
static inline union memo location_memo(const struct location *location)
{
	return (union memo){ .number = __atomic_load_n(&location->memo.number, __ATOMIC_ACQUIRE) };
}

static inline void location_set_memo(struct location *location, union memo memo)
{
	__atomic_store_n(&location->memo.number, memo.number, __ATOMIC_RELEASE);
}

struct frame {
	u64 address; /* as perf prints it: one less than a return address that we unwound */
	struct location *location;
	enum cpu_mode mode : 8;

	/*
	 * Locations are too many for the CPU's cache, so the resolver keeps whole frames, and these
	 * spare a look at the location. They may be left zero.
	 */
	bool is_ordinary : 1; /* it has a name, and is not hidden */
	bool is_at_first_address : 1;
	u64 tag : 54;	 /* under which the resolver keeps it */
	union memo memo; /* see resolver_keep_memo() */
};

/* A sampled address by its range; see name_ranges.h. */
struct leaf {
	struct name_range *range; /* NULL if it has none, and needs a frame */
	u64 offset;		  /* in the object */
};

/* Valid until the resolver's next stack. */
struct stack {
	const struct frame *frames; /* leaf first */
	size_t count;
	struct leaf leaf; /* if it has a range, the first frame is from name_range_frame() */
	enum stack_end end;
	bool is_joined; /* by the recorder, from two readings */
	u64 stack_wanted;
};

/* One thread at a time. */
struct resolver;

MUST_CHECK struct error *resolver_create(struct catalog *catalog, struct resolver **resolver);
void resolver_destroy(struct resolver *resolver);

/* Any single address: a branch's end, a data address. It always gets a location. */
void resolver_frame(struct resolver *resolver, const struct scene *scene, enum cpu_mode mode,
		    u64 address, struct frame *frame);

static inline struct location *resolver_locate(struct resolver *resolver, const struct scene *scene,
					       enum cpu_mode mode, u64 address)
{
	struct frame frame;

	resolver_frame(resolver, scene, mode, address, &frame);
	return frame.location;
}

/*
 * The sampled address. If functions were folded there, the sample's callers may tell which it is.
 */
void resolver_sampled_frame(struct resolver *resolver, const struct item *item,
			    const struct sample *sample, struct frame *leaf);

static inline struct location *resolver_locate_sample(struct resolver *resolver,
						      const struct item *item,
						      const struct sample *sample)
{
	struct frame leaf;

	resolver_sampled_frame(resolver, item, sample, &leaf);
	return leaf.location;
}

/* The sampled address, for a view that can do with its range. Counts it if it has one. */
struct leaf resolver_account_leaf(struct resolver *resolver, const struct item *item,
				  const struct sample *sample);

/* Says that a frame's memo is its location's, and points to what will be read. */
void resolver_expect_renderings(struct resolver *resolver);

/*
 * Then the resolvers of a run, of which this has `number`, may use each other's locations. An index
 * is unique among them all, and none may be destroyed while another is in use.
 */
struct location_exchange;
void resolver_share(struct resolver *resolver, struct location_exchange *exchange, u32 number,
		    u32 count);

/* For such a memo, so that it lies beside its location. Not zeroed. */
MUST_CHECK void *resolver_reserve(struct resolver *resolver, size_t size);

/* Later frames at the same address of the same address space will have this memo, for a while. */
void resolver_keep_memo(struct resolver *resolver, const struct frame *frame, union memo memo);

/* For an address without a mode, as in a branch stack: tries `mode`, then its counterpart. */
struct frame resolver_locate_any_mode(struct resolver *resolver, const struct scene *scene,
				      enum cpu_mode mode, u64 address);

/*
 * Sampled addresses are too many to stay in the CPU's caches, and the way to one is a chain of
 * reads. Warming takes those of a few items through the chain side by side, in steps between which
 * the caller has other work; and their callers too, where those are often new. It changes no
 * result, and loads no symbols.
 */
#define RESOLVER_WARM_ITEMS ((size_t)32)
#define RESOLVER_WARM_STEPS (1 + SYMBOL_PREFETCH_STEPS)

/* The items must stay until the last step. */
void resolver_begin_warming(struct resolver *resolver, const struct item *items, size_t count);
void resolver_warm(struct resolver *resolver, unsigned int step);

static inline bool event_has_lbr_stacks(const struct event *event)
{
	return event_has(event, SAMPLE_BRANCH_STACK) &&
	       (event->attr.branch_sample_type & BRANCH_CALL_STACK);
}

/* Whether samples of the event hold a call chain or the means to find one. */
bool event_has_stacks(const struct event *event);

/*
 * The call chain: the kernel's, deferred, LBR or unwound. Empty if the sample has none. With
 * `addresses_only`, every frame gets the unmapped location and no symbols are loaded.
 */
struct stack_request {
	size_t max_frames;
	bool addresses_only;
	bool takes_range;	/* for the leaf, where that is quicker */
	bool checks_every_leaf; /* so that the tally of skipped callers is exact */
};

MUST_CHECK struct error *resolver_stack(struct resolver *resolver, const struct item *item,
					const struct sample *sample, struct stack_request request,
					struct stack *stack);

/* Counts the frames that a view shows for one sample, towards the closing summary. */
void resolver_account(struct resolver *resolver, const struct frame *frames, size_t count);

struct tally;
struct tally *resolver_tally(struct resolver *resolver);

/* Fails if a look-up ran out of memory. The pipeline checks after each batch. */
MUST_CHECK struct error *resolver_check(const struct resolver *resolver);
