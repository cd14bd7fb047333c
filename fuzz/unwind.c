/* Unwinds from places in an ELF file: CFI and its expressions, EXIDX, and the reading of code. */
#include "fuzz.h"
#include "pipeline/unwinding/binaries.h"
#include "symbols/file_object.h"
#include "unwind/arch.h"

#define CODE_START 0x400000
#define STACK_START 0x7f000000
#define STACK_WORDS 256
#define MOST_FRAMES 8

struct thread {
	const struct unwind_arch *arch;
	struct unwinder *unwinder;
	struct scene scene;
	struct unwind_registers registers;
	u8 stack[STACK_WORDS * sizeof(u64)];
};

static void set_register(struct thread *thread, u8 slot, u64 value)
{
	for (const struct register_run *run = thread->arch->registers; run->count; run++) {
		if (slot >= run->slot && slot - run->slot < run->count)
			thread->registers.values[run->number + slot - run->slot] = value;
	}
}

/* Every word could be a return address, and every register a frame pointer. */
static void fill_stack(struct thread *thread, u64 pc)
{
	size_t size = thread->arch->word_size;

	for (size_t i = 0; i < STACK_WORDS; i++) {
		u64 wide = pc + i % 16 * sizeof(u32);
		u32 narrow = wide;

		memcpy(&thread->stack[i * size], size == sizeof(wide) ? (void *)&wide : &narrow,
		       size);
	}
	for (size_t i = 0; i < REGISTER_NUMBERS; i++)
		thread->registers.values[i] = STACK_START + 8 * size;
}

static enum binary_kind kind_generated(UNUSED void *handle)
{
	return BINARY_JIT_MEMORY;
}

/* The same bytes once more, as if a JIT compiler had made them. */
static bool find_as_generated(void *scene, u64 address, struct binary *binary, u64 *offset)
{
	static struct binary_ops ops;

	if (!scene_code_map(scene).find(scene, address, binary, offset))
		return false;
	ops = *binary->ops;
	ops.kind = kind_generated;
	*binary = (struct binary){ &ops, binary->handle, binary->index + 1 };
	return true;
}

static void unwind_from(void *context, const struct elf_section *section, u64 offset)
{
	struct thread *thread = context;
	const struct unwind_arch *arch = thread->arch;
	u64 pc = CODE_START + section->offset + offset, caller;
	struct thread_snapshot snapshot = {
		.arch = arch,
		.stack = { .copy = { thread->stack, STACK_WORDS * arch->word_size },
			   .is_full = true },
		.code = scene_code_map(&thread->scene),
	};
	struct unwound_stack stack;

	fill_stack(thread, pc | (arch->mode_bits & 1));
	set_register(thread, arch->pc, pc);
	set_register(thread, arch->sp, STACK_START);
	set_register(thread, arch->link, (pc + sizeof(u32)) | (arch->mode_bits & 1));
	snapshot.registers = thread->registers;
	fuzz_require(unwind(thread->unwinder, &snapshot, MOST_FRAMES, &stack));
	unwind_link_register(thread->unwinder, arch, &snapshot.code, pc, pc + sizeof(u32), &caller);
	unwind_chain_skips_caller(thread->unwinder, &snapshot.code, pc, pc + sizeof(u32), false);
	snapshot.code.find = find_as_generated;
	snapshot.code.version++;
	fuzz_require(unwind(thread->unwinder, &snapshot, MOST_FRAMES, &stack));
}

static void unwind_in(struct object *object, const struct elf_file *file)
{
	struct mapping mapping = { CODE_START, CODE_START + file->image.size, 0, object };
	struct thread thread = { .arch = unwind_arch_for(file->arch, !file->is_64bit),
				 .registers.known = UINT64_MAX,
				 .scene.versions[CPU_MODE_USER] = 1 };

	if (!thread.arch)
		return;
	fuzz_require(unwinder_create(&thread.unwinder));
	fuzz_require(space_insert(&thread.scene.user, mapping));
	fuzz_visit_code(file, unwind_from, &thread);
	space_release(&thread.scene.user);
	unwinder_destroy(thread.unwinder);
}

void fuzz(struct bytes input)
{
	struct catalog *catalog = fuzz_catalog();
	struct object *object = fuzz_file_object(catalog, fuzz_save("app", input));
	const struct elf_file *file = file_object_file(object, NEED_CODE);

	if (file)
		unwind_in(object, file);
	catalog_destroy(catalog);
}
