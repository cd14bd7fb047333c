/*
 * The addresses that a listing shows, and the names of the places that its instructions refer to.
 */
#include "symbols/demangle.h"
#include "symbols/file_object.h"
#include "symbols/kernel/image.h"
#include "views/annotate/listing.h"

#define SLOT_SUFFIX "@got"

/* What the dynamic linker puts into a slot of the GOT. */
struct slot {
	const char *name; /* a symbol, or NULL for `address` of the same file */
	u64 address;
};

u64 listed_address(const struct code_range *range)
{
	u64 address = range->offset;

	if (range->object->identity.kind == OBJECT_KERNEL &&
	    object_file_position(range->object, &address))
		return range->offset - kernel_image_of(range->object)->vmlinux.shift;
	return file_object_address(range->object, range->offset, &address) ? address :
									     range->run_address;
}

const char *unnamed_function_name(struct arena *arena, const struct code_range *range)
{
	return arena_format(arena, "0x%" PRIx64, listed_address(range));
}

static bool name_in(struct object *object, u64 offset, u64 run_address, struct reference *target)
{
	struct symbol_match match;

	object_find_symbol(object, offset, &match);
	if (!match.name)
		return false;
	*target = (struct reference){ match.name,
				      match.offset,
				      { object, offset - match.offset, match.size,
					run_address - match.offset, match.name } };
	return true;
}

static bool name_in_file(struct object *object, u64 address, struct reference *target)
{
	u64 offset;

	return file_object_offset(object, address, &offset) &&
	       name_in(object, offset, address, target);
}

static bool is_slot(const struct elf_file *file, u64 address)
{
	for (size_t i = 0; i < file->section_count; i++) {
		const struct elf_section *section = &file->sections[i];

		if (address - section->address < section->size &&
		    starts_with(section->name, ".got"))
			return true;
	}
	return false;
}

static struct error *add_slots(struct lister *lister, struct elf_file *file,
			       const struct elf_section *section, struct table *slots)
{
	const struct elf_section *symbols =
		section->link < file->section_count ? &file->sections[section->link] : NULL;
	struct elf_relocation relocation;

	for (size_t i = 0; elf_file_relocation(file, section, i, &relocation); i++) {
		struct elf_symbol symbol = {};
		struct table_slot *entry;
		struct slot slot = { .address = relocation.addend };

		if (!is_slot(file, relocation.address))
			continue;
		if (relocation.symbol && symbols &&
		    elf_file_symbol(file, symbols, relocation.symbol, &symbol))
			slot = (struct slot){ symbol.name, symbol.section ? symbol.value : 0 };
		TRY_ALLOC(entry = table_insert(slots, relocation.address));
		TRY_ALLOC(entry->pointer = arena_copy(&lister->arena, &slot, sizeof(slot)));
	}
	return NULL;
}

static struct error *find_slot(struct lister *lister, struct object *object, u64 address,
			       const struct slot **slot)
{
	struct elf_file *file = file_object_file(object, NEED_CODE);
	struct table_slot *entry;

	if (!file || !is_slot(file, address))
		return NULL;
	TRY_ALLOC(entry = table_insert(&lister->slots, object->index));
	if (!entry->pointer) {
		TRY_ALLOC(entry->pointer = arena_alloc(&lister->arena, sizeof(struct table)));
		for (size_t i = 0; i < file->section_count; i++) {
			const struct elf_section *section = &file->sections[i];

			if ((section->type == SHT_RELA || section->type == SHT_REL) &&
			    (section->flags & SHF_ALLOC))
				TRY(add_slots(lister, file, section, entry->pointer));
		}
	}
	*slot = table_get(entry->pointer, address);
	return NULL;
}

/* Rust, and C that was built with -fno-plt, make most of their calls through the GOT. */
static struct error *name_slot(struct lister *lister, struct object *object,
			       const struct slot *slot, struct reference *target)
{
	CLEANUP(buffer_deinit) struct buffer readable = {};
	const char *name = slot->name;

	if (slot->address && name_in_file(object, slot->address, target) && !target->offset)
		name = target->name;
	else if (name && demangle(name, demangling_of(&object->catalog->options), &readable))
		name = buffer_terminate(&readable);
	if (!name || target->offset)
		*target = (struct reference){};
	if (name)
		TRY_ALLOC(target->name = arena_format(&lister->arena, "%s" SLOT_SUFFIX, name));
	return buffer_check(&readable);
}

static struct object *kernel_of(const struct object *part)
{
	struct catalog *catalog = part->catalog;
	struct object *kernel = NULL;

	pthread_mutex_lock(&catalog->lock);
	vector_for_each(object, &catalog->objects) {
		const struct object_identity *identity = &(*object)->identity;

		if (identity->kind == OBJECT_KERNEL && identity->guest == part->identity.guest &&
		    (!kernel || kernel_image_of(*object)->recorded))
			kernel = *object;
	}
	pthread_mutex_unlock(&catalog->lock);
	return kernel;
}

/* Code without a file can lead into other objects, and nothing but addresses links them. */
static void name_by_run_address(const struct lister *lister, const struct code_range *range,
				u64 distance, struct reference *target)
{
	enum object_kind kind = range->object->identity.kind;
	u64 address = range->run_address + distance;
	const struct code_range *known =
		lister->known_functions ? table_get(lister->known_functions, address) : NULL;
	struct object *kernel;

	if (known && (kind != OBJECT_JIT || known->object == range->object)) {
		*target = (struct reference){ known->name, 0, *known };
		return;
	}
	if (kind == OBJECT_JIT ||
	    (kind != OBJECT_KSYMBOL &&
	     name_in(range->object, range->offset + distance, address, target)))
		return;
	kernel = kind == OBJECT_KERNEL ? NULL : kernel_of(range->object);
	if (kernel)
		name_in(kernel, address, address, target);
}

/* A function without a symbol gives a call no name, but it can be followed. */
static struct error *find_unnamed(struct lister *lister, struct object *object, u64 address,
				  struct reference *target)
{
	struct code_range function = { object };
	u64 offset;

	if (!file_object_offset(object, address, &offset))
		return NULL;
	TRY(code_reader_bounds(&lister->code, object, offset, &function.offset, &function.size));
	if (!function.size)
		return NULL;
	TRY_ALLOC(function.name = unnamed_function_name(&lister->arena, &function));
	*target = (struct reference){ NULL, offset - function.offset, function };
	return NULL;
}

static struct error *name_file_target(struct lister *lister, struct object *object,
				      const struct instruction *instruction,
				      struct reference *target)
{
	const struct slot *slot = NULL;

	if (instruction->target_kind == REFERENCE_BRANCH)
		return name_in_file(object, instruction->target, target) ?
			       NULL :
			       find_unnamed(lister, object, instruction->target, target);
	TRY(find_slot(lister, object, instruction->target, &slot));
	if (slot)
		return name_slot(lister, object, slot, target);
	name_in_file(object, instruction->target, target);
	target->function = (struct code_range){};
	return NULL;
}

struct error *name_target(struct lister *lister, const struct listing *listing,
			  const struct instruction *instruction, struct reference *target)
{
	const struct code_range *range = &listing->range;
	enum object_kind kind = range->object->identity.kind;
	u64 distance = instruction->target - listing->address;

	if (distance < listing->code.size)
		*target = (struct reference){ range->name, distance, *range };
	else if (kind == OBJECT_FILE || kind == OBJECT_VDSO)
		return name_file_target(lister, range->object, instruction, target);
	else
		name_by_run_address(lister, range, distance, target);
	if (instruction->target_kind == REFERENCE_DATA)
		target->function = (struct code_range){};
	return NULL;
}
