#include "unwind/compile.h"

#include "unwind/cfi.h"

/* The start-up code at a file's entry point makes its last call within this many bytes. */
#define ENTRY_CODE_SIZE 64

static bool find_fde(const struct code_address *here, u64 address, struct fde *fde)
{
	if (here->eh_frame && frame_index_find(here->eh_frame, address, fde))
		return true;

	const struct frame_index *debug_frame =
		here->binary.ops->frame_index(here->binary.handle, FRAME_SECTION_DEBUG);

	return debug_frame && frame_index_find(debug_frame, address, fde);
}

static bool is_executable(const struct elf_file *file, u64 address)
{
	for (size_t i = 0; i < file->segment_count; i++) {
		const struct elf_segment *segment = &file->segments[i];

		if (segment->type == PT_LOAD && address - segment->address < segment->memory_size)
			return segment->flags & PF_X;
	}
	return false;
}

static bool infer(const struct code_address *here, struct rule *rule)
{
	const struct unwind_arch *arch = here->arch;
	struct rule inferred = {};

	if (!arch->infer || !arch->infer(here, &inferred))
		return false;
	/* Generated code has its own ways, so a simulation counts only if it finds no frame. */
	if (arch->link != SLOT_NONE && !recipe_is_register(inferred.pc, arch->link) &&
	    code_is_generated(here))
		return false;
	*rule = inferred;
	return true;
}

/* The dynamic linker's entry point, and Arm's, have no rule that says "outermost". */
static bool is_entry_code(const struct code_address *here)
{
	const struct elf_file *file = here->file;
	u64 entry = file->entry & ~(u64)here->arch->mode_bits, distance;

	if (!entry || here->address - entry > ENTRY_CODE_SIZE ||
	    code_binary_kind(here) == BINARY_VDSO)
		return false;

	const char *function = code_function(here, &distance);

	if (function)
		return strcmp(function, "_start") == 0 || strcmp(function, "_dl_start_user") == 0;
	return here->is_return && here->eh_frame &&
	       frame_index_next_start(here->eh_frame, entry) >= here->address &&
	       !infer(here, &(struct rule){});
}

/* A stub runs on its caller's frame. Only the header, which calls the dynamic linker, does not. */
static bool is_plt_stub(const struct code_address *here)
{
	const struct elf_section *plt = here->is_return ? NULL : code_plt(here);

	return plt && (strcmp(plt->name, ".plt") != 0 ||
		       here->address - plt->address >= here->arch->plt_header_size);
}

static void compile_with_fde(struct code_address *here, const struct fde *fde, struct rule *rule)
{
	const struct unwind_arch *arch = here->arch;

	cfi_compile(arch, fde, here->address - here->is_return, rule);
	if (rule->kind != RULE_TABLE || arch->link == SLOT_NONE)
		return;

	/* After a call, the link register cannot hold the return address any more. */
	bool is_in_doubt = here->is_return ? recipe_is_register(rule->pc, arch->link) :
					     !cfi_describes_epilogue(arch, fde);

	here->fde = fde;
	if (is_in_doubt && infer(here, rule))
		rule->kind = RULE_TABLE;
	here->fde = NULL;
}

static void compile_without_tables(const struct code_address *here, struct rule *rule)
{
	const struct unwind_arch *arch = here->arch;
	u64 distance;

	if (arch->link != SLOT_NONE && is_plt_stub(here)) {
		make_entry_rule(arch, rule);
		return;
	}
	if (infer(here, rule))
		return;

	const char *function = code_function(here, &distance);

	rule->is_generated = code_is_generated(here);
	if (rule->is_generated && function && distance == 0)
		make_entry_rule(arch, rule);
	else if (rule->is_generated)
		make_frame_pointer_rule(arch, rule);
	else if (function && !here->is_return && distance < UINT32_MAX)
		rule->entry_distance = distance + 1;
}

static void compile_for_file(struct code_address *here, struct rule *rule)
{
	void *binary = here->binary.handle;
	struct fde fde;

	here->file = here->binary.ops->file(binary);
	here->eh_frame = here->binary.ops->frame_index(binary, FRAME_SECTION_EH);

	/* A call can be a function's last instruction, so its return address is not looked up. */
	u64 address;

	if (!here->binary.ops->file_address(binary, here->offset - here->is_return, &address)) {
		rule->kind = here->file ? RULE_NOT_CODE : RULE_NO_FILE;
		return;
	}
	here->address = address + here->is_return;
	if (here->file && !is_executable(here->file, address))
		rule->kind = RULE_NOT_CODE;
	else if (find_fde(here, address, &fde))
		compile_with_fde(here, &fde, rule);
	else if (!here->file)
		rule->kind = RULE_NO_FILE;
	else if (is_entry_code(here))
		rule->kind = RULE_OUTERMOST;
	else
		compile_without_tables(here, rule);
}

static void compile_for_generated_code(const struct code_address *here, struct rule *rule)
{
	u64 offset = here->offset - here->is_return;
	struct loose_frames frames = { .arch = here->arch->id };
	struct fde fde;

	if (here->binary.ops->jit_frames(here->binary.handle, offset, &frames) &&
	    loose_frames_find(&frames, offset, &fde))
		cfi_compile(here->arch, &fde, offset, rule);
	else
		compile_without_tables(here, rule);
}

/*
 * Where the Go runtime starts a goroutine, a thread, or work on a thread's own stack, and where it
 * moves to that stack for a goroutine, which its tables do not tell. Else RULE_NONE.
 */
static enum rule_kind go_stack_base(const struct code_address *here)
{
	static const struct {
		const char *name;
		enum rule_kind kind;
	} bases[] = {
		{ "goexit", RULE_OUTERMOST },	     { "mstart", RULE_OUTERMOST },
		{ "rt0_go", RULE_OUTERMOST },	     { "mcall", RULE_OUTERMOST },
		{ "systemstack", RULE_OTHER_STACK }, { "morestack", RULE_OTHER_STACK },
	};
	const size_t package_size = strlen("runtime.");
	u64 distance;
	const char *function = code_is_go(here) ? code_function(here, &distance) : NULL;

	if (!function || !starts_with(function, "runtime."))
		return RULE_NONE;
	for (size_t i = 0; i < ARRAY_SIZE(bases); i++) {
		const char *name = function + package_size;

		/* Assembly has the suffix ".abi0". */
		if (starts_with(name, bases[i].name) && strchr(".", name[strlen(bases[i].name)]))
			return bases[i].kind;
	}
	return RULE_NONE;
}

/*
 * Whoever makes a fiber plants a return address for its first function, which leads to code that
 * ends the fiber. No call precedes that code: it is a function of its own, or a bare stub.
 */
static bool is_planted(const struct code_address *here, const struct rule *rule)
{
	struct code_address start = *here;
	struct fde fde;
	u64 distance;

	if (!here->file)
		return false;
	if (find_fde(here, here->address, &fde))
		return fde.start == here->address;
	start.is_return = false;
	return rule->kind == RULE_NONE || (code_function(&start, &distance) && distance == 0);
}

static void judge_return_address(const struct code_address *here, struct rule *rule)
{
	if (rule->kind == RULE_NOT_CODE)
		return;

	enum rule_kind base = go_stack_base(here);

	if (base)
		*rule = (struct rule){ .kind = base };
	else if (here->arch->follows_call(here))
		return;
	else if (is_planted(here, rule))
		*rule = (struct rule){ .kind = RULE_FIBER_ROOT, .follows_no_call = true };
	else
		rule->follows_no_call = true;
}

void compile_rule(struct code_address *here, struct rule *rule)
{
	enum binary_kind kind = code_binary_kind(here);

	if (kind == BINARY_DATA) {
		rule->kind = RULE_NOT_CODE;
		return;
	}
	if (make_trampoline_rule(here, rule))
		return;
	if (kind == BINARY_JIT_MEMORY)
		compile_for_generated_code(here, rule);
	else
		compile_for_file(here, rule);
	/* Interpreters and deoptimizers in generated code push return addresses of their own. */
	if (here->is_return && kind != BINARY_JIT_MEMORY && rule->kind != RULE_SIGNAL)
		judge_return_address(here, rule);
}
