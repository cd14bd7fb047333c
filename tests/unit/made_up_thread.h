/*
 * A thread for the unwinder's tests, with one page of generated code and a stack laid out by hand.
 */
#pragma once

#include "unit.h"
#include "unwind/unwind.h"

#define CODE 0x10000
#define CODE_SIZE 0x1000
#define STACK 0x7000000

/*
 * The tables describe these: frames of two words, whose second is the return address, and a root.
 */
#define FUNCTIONS (CODE + 0x800)
#define ROOT (CODE + 0x910)
/* The first saves rbx in its frame's first word, and the second finds its frame by rbx. */
#define SAVES_RBX (CODE + 0xa10)
#define NEEDS_RBX (CODE + 0xb10)

struct made_up_code {
	u8 bytes[CODE_SIZE];
};

static const u8 made_up_tables[] = {
	/* A CIE with 4-byte absolute addresses: CFA = rsp + 16, and rip is at CFA - 8. */
	20, 0, 0, 0, 0, 0, 0, 0, 1, 'z', 'R', 0, 1, 0x78, 16, 1, 0x03, 0x0c, 7, 16, 0x90, 1, 0, 0,
	/* From offset 0x800, for 0x100 bytes. */
	16, 0, 0, 0, 28, 0, 0, 0, 0, 8, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0,
	/* From offset 0x900, where rip is undefined. */
	16, 0, 0, 0, 48, 0, 0, 0, 0, 9, 0, 0, 0, 1, 0, 0, 0, 0x07, 16, 0,
	/* From offset 0xa00, where rbx is at CFA - 16. */
	16, 0, 0, 0, 68, 0, 0, 0, 0, 10, 0, 0, 0, 1, 0, 0, 0, 0x83, 2, 0,
	/* From offset 0xb00, where CFA = rbx + 16. */
	16, 0, 0, 0, 88, 0, 0, 0, 0, 11, 0, 0, 0, 1, 0, 0, 0, 0x0d, 3, 0
};

static inline enum binary_kind made_up_kind(UNUSED void *handle)
{
	return BINARY_JIT_MEMORY;
}

static inline bool made_up_read(void *handle, u64 offset, void *code, size_t size)
{
	if (offset > CODE_SIZE || size > CODE_SIZE - offset)
		return false;
	memcpy(code, ((struct made_up_code *)handle)->bytes + offset, size);
	return true;
}

static inline const char *made_up_function(UNUSED void *handle, UNUSED u64 offset, u64 *distance)
{
	*distance = 0;
	return NULL;
}

static inline bool made_up_frames(UNUSED void *handle, UNUSED u64 offset,
				  struct loose_frames *frames)
{
	frames->bytes = (struct bytes){ made_up_tables, sizeof(made_up_tables) };
	frames->swap = HOST_BIG_ENDIAN;
	return true;
}

static inline bool made_up_find(void *code, u64 address, struct binary *binary, u64 *offset)
{
	static const struct binary_ops ops = { made_up_kind, made_up_read, made_up_function,
					       .jit_frames = made_up_frames };

	*binary = (struct binary){ &ops, code, 0 };
	*offset = address - CODE;
	return *offset < CODE_SIZE;
}

/* An x86-64 thread at `pc`, whose stack pointer is STACK. */
static inline struct thread_snapshot made_up_thread(struct made_up_code *code, u64 pc,
						    const u64 *words, size_t count)
{
	return (struct thread_snapshot){
		.arch = unwind_arch_for(ARCH_X86_64, false),
		.registers = { BIT(REGISTER_X86_IP) | BIT(REGISTER_X86_SP),
			       { [REGISTER_X86_IP] = pc, [REGISTER_X86_SP] = STACK } },
		.stack = { .copy = { (const u8 *)words, count * sizeof(u64) }, .is_full = true },
		.code = { made_up_find, code, 1 },
	};
}

static inline int create_unwinder(void **state)
{
	return unwinder_create((struct unwinder **)state) != NULL;
}

static inline int destroy_unwinder(void **state)
{
	unwinder_destroy(*state);
	return 0;
}

#define unwinder_test(test) cmocka_unit_test_setup_teardown(test, create_unwinder, destroy_unwinder)
