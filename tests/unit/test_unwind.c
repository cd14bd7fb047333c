/* The unwinder by itself: no recording, no files. */
#include <dwarf.h>

#include "made_up_thread.h"
#include "unwind/arch/x86_decode.h"
#include "unwind/cfi.h"

#define PLACE(code, offset, text) memcpy((code).bytes + (offset), text, sizeof(text) - 1)

static struct unwound_stack unwound(void **unwinder, const struct thread_snapshot *thread)
{
	struct unwound_stack stack;

	assert_ok(unwind(*unwinder, thread, SIZE_MAX, &stack));
	return stack;
}

static const u64 three_calls[] = { 0, FUNCTIONS + 1, 0, FUNCTIONS + 2, 0, ROOT };

static void tables_lead_to_the_root(void **unwinder)
{
	struct made_up_code code = {};
	struct thread_snapshot thread = made_up_thread(&code, FUNCTIONS, three_calls, 6);
	struct unwound_stack stack = unwound(unwinder, &thread);

	assert_int_equal(stack.end, STACK_COMPLETE);
	assert_int_equal(stack.count, 4);
	for (size_t i = 0; i < stack.count; i++) {
		assert_int_equal(stack.frames[i].address, i < 3 ? FUNCTIONS + i : ROOT);
		assert_int_equal(stack.frames[i].stack_pointer, STACK + 16 * i);
		assert_int_equal(stack.frames[i].is_return, i > 0);
	}
	assert_ok(unwind(*unwinder, &thread, 2, &stack));
	assert_int_equal(stack.end, STACK_TOO_DEEP);
}

static void a_register_is_restored_from_far_below(void **unwinder)
{
	enum {
		CALLS = 600
	};
	u64 words[2 * CALLS + 4] = { 1, SAVES_RBX, STACK + 16 * (CALLS + 1) };
	struct made_up_code code = {};
	struct thread_snapshot thread = made_up_thread(&code, SAVES_RBX, words, ARRAY_SIZE(words));

	for (size_t call = 1; call < CALLS; call++)
		words[2 * call + 1] = call + 1 < CALLS ? FUNCTIONS + 1 : NEEDS_RBX;
	words[2 * CALLS + 3] = ROOT;

	struct unwound_stack stack = unwound(unwinder, &thread);

	assert_int_equal(stack.end, STACK_COMPLETE);
	assert_int_equal(stack.count, CALLS + 2);
	assert_int_equal(stack.frames[CALLS + 1].stack_pointer, STACK + sizeof(words));
}

static void a_short_copy_says_what_it_lacks(void **unwinder)
{
	struct made_up_code code = {};
	struct thread_snapshot thread = made_up_thread(&code, FUNCTIONS, three_calls, 3);
	struct unwound_stack stack = unwound(unwinder, &thread);

	assert_int_equal(stack.count, 2);
	assert_int_equal(stack.end, STACK_COPY_EXHAUSTED);
	assert_int_equal(stack.stack_wanted, 32);
	assert_int_equal(stack.missed, STACK + 32);
	thread.stack.is_full = false;
	assert_int_equal(unwound(unwinder, &thread).end, STACK_NOT_COPIED);
}

static bool read_three_calls(UNUSED void *context, u64 address, void *data, size_t size)
{
	memcpy(data, (const u8 *)three_calls + (address - STACK), size);
	return true;
}

static void memory_beyond_the_copy_is_read(void **unwinder)
{
	struct made_up_code code = {};
	struct thread_snapshot thread = made_up_thread(&code, FUNCTIONS, three_calls, 2);

	thread.stack.read = read_three_calls;
	assert_int_equal(unwound(unwinder, &thread).count, 4);
}

static void the_other_byte_order(void **unwinder)
{
	const u64 words[] = { 0, __builtin_bswap64(ROOT) };
	struct made_up_code code = {};
	struct thread_snapshot thread = made_up_thread(&code, FUNCTIONS, words, 2);

	thread.stack.swap = true;
	assert_int_equal(unwound(unwinder, &thread).end, STACK_COMPLETE);
}

static void a_caller_outside_the_code_is_not_given(void **unwinder)
{
	const u64 words[] = { 0, STACK };
	struct made_up_code code = {};
	struct thread_snapshot thread = made_up_thread(&code, FUNCTIONS, words, 2);
	struct unwound_stack stack = unwound(unwinder, &thread);

	assert_int_equal(stack.count, 1);
	assert_int_equal(stack.end, STACK_BAD_RULE);
}

static void a_frame_pointer_must_be_known(void **unwinder)
{
	const u64 words[] = { 0, 0, 0, ROOT };
	struct made_up_code code = {};
	struct thread_snapshot thread = made_up_thread(&code, CODE + 4, words, 4);

	PLACE(code, 0, "\x55\x48\x89\xe5\xf4"); /* push %rbp; mov %rsp, %rbp; hlt */
	thread.registers.values[REGISTER_X86_BP] = STACK + 16;
	assert_int_equal(unwound(unwinder, &thread).end, STACK_NO_RULE);
	thread.registers.known |= BIT(REGISTER_X86_BP);
	assert_int_equal(unwound(unwinder, &thread).end, STACK_COMPLETE);
}

static void generated_code_without_frame_pointers(void **unwinder)
{
	const u64 words[] = { 0, CODE + 6, 0, CODE + 0x111, 0, 0, 0, 0, 0, ROOT };
	struct made_up_code code = {};
	struct thread_snapshot thread = made_up_thread(&code, FUNCTIONS, words, 10);

	/* CPython: sub $8, %rsp; call *%rcx; add $8, %rsp; ret */
	PLACE(code, 0, "\x48\x83\xec\x08\xff\xd1\x48\x83\xc4\x08\xc3");
	/* HotSpot: mov %eax, -0x14000(%rsp); push %rbp; sub $32, %rsp; a call that never returns */
	PLACE(code, 0x100, "\x89\x84\x24\x00\xc0\xfe\xff\x55\x48\x83\xec\x20\xe8\0\1\0\0\xc3");

	struct unwound_stack stack = unwound(unwinder, &thread);

	assert_int_equal(stack.count, 4);
	assert_int_equal(stack.end, STACK_COMPLETE);
}

static void generated_code_has_roots_of_its_own(void **unwinder)
{
	const u64 words[] = { 0, CODE + 0x105 };
	struct made_up_code code = {};
	struct thread_snapshot thread = made_up_thread(&code, FUNCTIONS, words, 2);

	thread.registers.known |= BIT(REGISTER_X86_BP);
	assert_int_equal(unwound(unwinder, &thread).end, STACK_COMPLETE);
	thread.registers.values[REGISTER_X86_BP] = 8;
	assert_int_not_equal(unwound(unwinder, &thread).end, STACK_COMPLETE);
	thread.registers.values[REGISTER_X86_BP] = 0;
	PLACE(code, 0x100, "\xe8"); /* a call */
	assert_int_not_equal(unwound(unwinder, &thread).end, STACK_COMPLETE);
}

static void replaced_code_can_be_forgotten(void **unwinder)
{
	const u64 words[] = { 0, ROOT };
	struct made_up_code code = {};
	struct thread_snapshot thread = made_up_thread(&code, CODE, words, 2);

	PLACE(code, 0, "\xc3"); /* ret */
	assert_int_equal(unwound(unwinder, &thread).count, 1);
	PLACE(code, 0, "\x5b\xc3"); /* pop %rbx; ret */
	unwinder_forget_generated_code(*unwinder);
	assert_int_equal(unwound(unwinder, &thread).count, 2);
}

static void an_arm64_leaf_returns_through_its_link_register(void **unwinder)
{
	struct made_up_code code = {};
	struct thread_snapshot thread = made_up_thread(&code, 0, NULL, 0);
	const u64 signature = UINT64_C(0x2a) << 48;

	PLACE(code, 0, "\xc0\x03\x5f\xd6"); /* ret */
	thread.arch = unwind_arch_for(ARCH_ARM64, false);
	thread.registers = (struct unwind_registers){
		UINT64_MAX, { [REGISTER_ARM64_LR] = (CODE + 0x100) | signature, STACK, CODE }
	};

	struct unwound_stack stack = unwound(unwinder, &thread);

	assert_int_equal(stack.count, 2);
	assert_int_equal(stack.frames[1].address, CODE + 0x100);
}

/* From the CFA; 0 if the register keeps its value. */
static s64 saved_at(const struct rule *rule, u8 slot)
{
	for (size_t i = 0; i < rule->count; i++) {
		if (rule->changed[i].slot == slot)
			return rule->changed[i].offset;
	}
	return 0;
}

static void rows_are_remembered_and_restored(UNUSED void **state)
{
	enum {
		RBX = 3,
		RBP = 6,
		RSP = 7,
		RIP = 16,
		NEXT = DW_CFA_advance_loc | 1
	};
	/* clang-format off */
	static const u8 common[] = {
		DW_CFA_def_cfa, RSP, 16, DW_CFA_offset | RIP, 1, DW_CFA_offset | RBP, 2
	}, own[] = {
		NEXT, DW_CFA_def_cfa_offset, 32, DW_CFA_offset | RBP, 3, DW_CFA_remember_state,
		NEXT, DW_CFA_offset | RBX, 4, DW_CFA_remember_state,
		NEXT, DW_CFA_def_cfa_offset, 16, DW_CFA_restore | RBX, DW_CFA_restore_extended, RBP,
		NEXT, DW_CFA_restore_state,
		NEXT, DW_CFA_restore_state,
		NEXT, DW_CFA_restore_state
	};
	/* clang-format on */
	static const struct {
		s64 cfa, rbp, rbx;
	} rows[] = { { 16, -16, 0 }, { 32, -24, 0 },   { 32, -24, -32 },
		     { 16, -16, 0 }, { 32, -24, -32 }, { 32, -24, 0 } };
	const struct unwind_arch *arch = unwind_arch_for(ARCH_X86_64, false);
	const struct fde fde = { .initial_instructions = { common, sizeof(common) },
				 .instructions = { own, sizeof(own) },
				 .code_alignment = 1,
				 .data_alignment = -8,
				 .return_column = RIP };
	struct rule past_the_last = {};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		struct rule rule = {};

		cfi_compile(arch, &fde, i, &rule);
		assert_int_equal(rule.kind, RULE_TABLE);
		assert_int_equal(rule.cfa.offset, rows[i].cfa);
		assert_int_equal(saved_at(&rule, RBP), rows[i].rbp);
		assert_int_equal(saved_at(&rule, RBX), rows[i].rbx);
	}
	cfi_compile(arch, &fde, ARRAY_SIZE(rows), &past_the_last);
	assert_int_equal(past_the_last.kind, RULE_DAMAGED);
}

/* Each is one whole instruction, as GNU as encodes it. */
static void the_sizes_of_x86_instructions(UNUSED void **state)
{
#define BYTES(text)                                  \
	{                                            \
		(const u8 *)(text), sizeof(text) - 1 \
	}
	static const struct bytes instructions[] = {
		BYTES("\x41\x57"),			 /* push %r15 */
		BYTES("\xf3\x0f\x1e\xfa"),		 /* endbr64 */
		BYTES("\x66\x2e\x0f\x1f\x84\0\0\0\0\0"), /* cs nopw 0(%rax,%rax) */
		BYTES("\x48\xb8\1\2\3\4\5\6\7\x08"),	 /* movabs $..., %rax */
		BYTES("\x66\xc7\x44\x24\x08\x34\x12"),	 /* movw $0x1234, 8(%rsp) */
		BYTES("\x64\x48\x8b\x04\x25\x28\0\0\0"), /* mov %fs:0x28, %rax */
		BYTES("\xf6\x05\0\0\0\0\1"),		 /* testb $1, 0(%rip) */
		BYTES("\x48\xf7\xd8"),			 /* neg %rax */
		BYTES("\x66\x0f\x3a\x63\xc1\x1a"),	 /* pcmpistri */
		BYTES("\xc5\xf8\x77"),			 /* vzeroupper */
		BYTES("\xc4\xe3\x7d\x18\xc1\1"),	 /* vinsertf128 */
		BYTES("\x62\xe1\xfe\x28\x6f\x46\1"),	 /* vmovdqu64 32(%rsi), %ymm16 */
	};
	struct x86_instruction parts;

	for (size_t i = 0; i < ARRAY_SIZE(instructions); i++) {
		struct bytes code = instructions[i];

		assert_true(x86_take_apart(code, true, &parts));
		assert_int_equal(parts.size, code.size);
		code.size--;
		assert_false(x86_take_apart(code, true, &parts));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		unwinder_test(tables_lead_to_the_root),
		unwinder_test(a_register_is_restored_from_far_below),
		unwinder_test(a_short_copy_says_what_it_lacks),
		unwinder_test(memory_beyond_the_copy_is_read),
		unwinder_test(the_other_byte_order),
		unwinder_test(a_caller_outside_the_code_is_not_given),
		unwinder_test(a_frame_pointer_must_be_known),
		unwinder_test(generated_code_without_frame_pointers),
		unwinder_test(generated_code_has_roots_of_its_own),
		unwinder_test(replaced_code_can_be_forgotten),
		unwinder_test(an_arm64_leaf_returns_through_its_link_register),
		cmocka_unit_test(rows_are_remembered_and_restored),
		cmocka_unit_test(the_sizes_of_x86_instructions),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
