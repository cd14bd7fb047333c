/*
 * The unwinder: it takes a thread's registers, its stack and a map of its code, and gives the
 * frames of the calls that led there. It knows nothing of recordings, and the architecture is
 * data, so any host unwinds any thread.
 *
 * The work has two halves. The slow half runs once for each distinct address, and compiles what is
 * known about that address into a rule (rule.h), which says where the caller's registers are.
 * compile.c chooses the source: DWARF call frame information (cfi.c, expression.c), Arm's
 * exception tables (arch/exidx.c) or, where there are no tables, the instructions themselves
 * (simulation.c). The fast half runs for each frame: it looks the rule up (rule_cache.h) and
 * applies it (frame.h). All that differs between architectures is in a struct unwind_arch
 * (arch.h), and each has its file in arch/.
 *
 * A frame is given only if a rule leads to it, it lies in code, and it is further up the stack.
 * The stack is never scanned for likely return addresses. Where a check fails, the stack ends and
 * says why (stack_end.h).
 *
 * An unwinder belongs to one thread, and holds all the caches. The binaries may be shared.
 */
#pragma once

#include "formats/perfdata/register_names.h"
#include "unwind/code_map.h"
#include "unwind/stack_end.h"

/* How a thread of an architecture is unwound. */
struct unwind_arch;

/* For a thread with 64-bit or 32-bit registers on a kernel of `kernel`. NULL if we cannot. */
const struct unwind_arch *unwind_arch_for(enum arch kernel, bool is_32bit);

/* By the kernel's numbers. A caller that needs one that is not known is not found. */
struct unwind_registers {
	u64 known; /* a bit for each */
	u64 values[REGISTER_NUMBERS];
};

/* A thread's stack: a copy that begins at the stack pointer, and perhaps a way to read more. */
struct stack_memory {
	struct bytes copy;
	bool swap;    /* its byte order is not the host's */
	bool is_full; /* the copy ends because it may be no larger */

	/* For what lies outside the copy. May be NULL. */
	bool (*read)(void *context, u64 address, void *data, size_t size);
	void *context;
};

/* What the unwinder is told about a thread. */
struct thread_snapshot {
	const struct unwind_arch *arch;
	struct unwind_registers registers;
	struct stack_memory stack;
	struct code_map code;
};

struct unwound_frame {
	u64 address;
	u64 stack_pointer; /* no less than that of the frame before, on the same stack */
	bool is_return; /* else it is where the thread was interrupted, as below a signal frame */
};

/* Valid until the unwinder is used again. */
struct unwound_stack {
	const struct unwound_frame *frames; /* leaf first; none without a program counter */
	size_t count;
	enum stack_end end;
	u64 missed;	  /* the end of a word of the stack for want of which it ends; else 0 */
	u64 stack_wanted; /* with STACK_COPY_EXHAUSTED: at least this large a copy was needed */
};

struct unwinder;

MUST_CHECK struct error *unwinder_create(struct unwinder **unwinder);
void unwinder_destroy(struct unwinder *unwinder);

/* For a caller that reads generated code from a live process, where it may be replaced. */
void unwinder_forget_generated_code(struct unwinder *unwinder);

/* Starts to load into the CPU's cache what a thread that stands at the address needs first. */
void unwinder_prefetch(struct unwinder *unwinder, const struct code_map *code, u64 address);

/* Fails only for want of memory. */
MUST_CHECK struct error *unwind(struct unwinder *unwinder, const struct thread_snapshot *thread,
				size_t max_frames, struct unwound_stack *stack);

/* The stack of a thread that cannot be unwound at all: just the address where it stands. */
MUST_CHECK struct error *unwind_leaf_only(struct unwinder *unwinder, u64 address,
					  struct unwound_stack *stack);

/* Whether the thread stands in mapped code that is not known to be another architecture's. */
bool unwind_arch_fits(const struct thread_snapshot *thread);

/*
 * The return address of a leaf that has not saved its link register, which a frame pointer chain
 * skips. False where that does not apply or is not certain.
 */
bool unwind_link_register(struct unwinder *unwinder, const struct unwind_arch *arch,
			  const struct code_map *code, u64 leaf, u64 link, u64 *caller);

/*
 * Whether a frame pointer chain that begins with these two addresses lacks a caller between them,
 * since the leaf has no frame of its own there. Known for x86 and, unless its link register was
 * sampled, for arm64.
 */
bool unwind_chain_skips_caller(struct unwinder *unwinder, const struct code_map *code, u64 leaf,
			       u64 next, bool has_link_register);
