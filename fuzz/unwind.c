/* Unwinds from places in an ELF file: CFI and its expressions, EXIDX, and the reading of code. */
#include "unwind/unwind.h"
#include "formats/perfdata/register_names.h"
#include "fuzz.h"
#include "symbols/file_object.h"
#include "unwind/target.h"

#define CODE_START 0x400000
#define STACK_START 0x7f000000
#define STACK_WORDS 256
#define MOST_FRAMES 8

struct thread {
	const struct target *target;
	struct unwinder *unwinder;
	struct scene scene;
	u64 registers[REGISTER_NUMBERS];
	u8 stack[STACK_WORDS * sizeof(u64)];
};

static void set_register(struct thread *thread, u8 slot, u64 value)
{
	for (const struct register_run *run = thread->target->registers; run->count; run++) {
		if (slot >= run->slot && slot - run->slot < run->count)
			thread->registers[run->number + slot - run->slot] = value;
	}
}

/* Every word could be a return address, and every register a frame pointer. */
static void fill_stack(struct thread *thread, u64 pc)
{
	size_t size = thread->target->word_size;

	for (size_t i = 0; i < STACK_WORDS; i++) {
		u64 wide = pc + i % 16 * sizeof(u32);
		u32 narrow = wide;

		memcpy(&thread->stack[i * size], size == sizeof(wide) ? (void *)&wide : &narrow,
		       size);
	}
	for (size_t i = 0; i < REGISTER_NUMBERS; i++)
		thread->registers[i] = STACK_START + 8 * size;
}

static void unwind_from(void *context, const struct elf_section *section, u64 offset)
{
	struct thread *thread = context;
	const struct target *target = thread->target;
	u64 pc = CODE_START + section->offset + offset, caller;
	struct sample sample = {
		.mode = CPU_MODE_USER,
		.ip = pc,
		.user_registers = { arch_is_64bit(target->arch) ? REGISTERS_64BIT : REGISTERS_32BIT,
				    UINT64_MAX,
				    { (const u8 *)thread->registers, REGISTER_NUMBERS } },
		.user_stack = { thread->stack, STACK_WORDS * target->word_size },
		.user_stack_capacity = sizeof(thread->stack),
	};
	struct unwound_stack stack;

	fill_stack(thread, pc | (target->mode_bits & 1));
	set_register(thread, target->pc, pc);
	set_register(thread, target->sp, STACK_START);
	set_register(thread, target->link, (pc + sizeof(u32)) | (target->mode_bits & 1));
	fuzz_require(unwind_sample(thread->unwinder, &thread->scene, &sample, MOST_FRAMES, &stack));
	unwind_leaf_caller(thread->unwinder, &thread->scene, &sample, pc, &caller);
}

static void unwind_in(struct object *object, const struct elf_file *file)
{
	struct mapping mapping = { CODE_START, CODE_START + file->image.size, 0, object };
	enum registers_abi abi = file->is_64bit ? REGISTERS_64BIT : REGISTERS_32BIT;
	struct thread thread = { .target = file->arch ? target_for(file->arch, abi) : NULL,
				 .scene.versions[CPU_MODE_USER] = 1 };

	if (!thread.target)
		return;
	fuzz_require(unwinder_create(file->arch, &thread.unwinder));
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
