#include "unwind/site.h"

#include "state/jit.h"
#include "symbols/file_object.h"
#include "symbols/jit/dump_object.h"
#include "unwind/cfi.h"

/* The start-up code at a file's entry point makes its last call within this many bytes. */
#define ENTRY_CODE_SIZE 64

/* An object's unwind tables, shared by all threads. */
struct tables {
	struct frame_index *eh_frame, *debug_frame;
	struct once debug_once;
};

bool site_read_u16(const struct site *site, s64 distance, u16 *instruction)
{
	u8 code[sizeof(*instruction)] = {};
	bool whole = site_read(site, distance, code, sizeof(code));

	*instruction = load_u16(code, HOST_BIG_ENDIAN);
	return whole;
}

bool site_read_u32(const struct site *site, s64 distance, u32 *instruction)
{
	u8 code[sizeof(*instruction)] = {};
	bool whole = site_read(site, distance, code, sizeof(code));

	*instruction = load_u32(code, HOST_BIG_ENDIAN);
	return whole;
}

const char *site_function(const struct site *site, u64 *distance)
{
	struct symbol_match match;

	object_find_symbol(site->object, site->offset - site->is_return, &match);
	*distance = match.offset + site->is_return;
	return match.reason == UNKNOWN_NONE ? match.name : NULL;
}

bool site_is_generated(const struct site *site)
{
	if (site->object->identity.kind == OBJECT_JIT ||
	    is_jitted_file(site->object->identity.path))
		return true;

	u64 distance;
	const char *function = site_function(site, &distance);

	/* V8 generates these when it is built, and links them in without unwind tables. */
	return function && starts_with(function, "Builtins_");
}

const struct elf_section *site_plt(const struct site *site)
{
	for (size_t i = 0; site->file && i < site->file->section_count; i++) {
		const struct elf_section *section = &site->file->sections[i];

		if (site->address - section->address < section->size &&
		    (starts_with(section->name, ".plt") || strcmp(section->name, ".iplt") == 0))
			return section;
	}
	return NULL;
}

static struct frame_index *index_frames(struct object *object, enum file_need need,
					enum frame_section section)
{
	struct elf_file *file = file_object_file(object, need);
	struct frame_index *index = NULL;
	struct error *error = file ? frame_index_create(file, section, &index) : NULL;

	if (error)
		catalog_note_out_of_memory(object->catalog);
	error_destroy(error);
	return index;
}

static void *create_tables(struct object *object)
{
	struct tables *tables = calloc(1, sizeof(*tables));

	if (tables)
		tables->eh_frame = index_frames(object, NEED_CODE, FRAME_SECTION_EH);
	return tables;
}

static void destroy_tables(void *attachment)
{
	struct tables *tables = attachment;

	frame_index_destroy(tables->eh_frame);
	frame_index_destroy(tables->debug_frame);
	free(tables);
}

/* Debug files are opened only for code that .eh_frame does not cover. */
static bool find_fde(const struct site *site, struct tables *tables, u64 address, struct fde *fde)
{
	if (tables->eh_frame && frame_index_find(tables->eh_frame, address, fde))
		return true;
	if (once_begin(&tables->debug_once)) {
		/* Some builds strip all DWARF but .debug_frame from the binary. */
		bool own = site->file && elf_file_section(site->file, ".debug_frame");

		tables->debug_frame = index_frames(site->object, own ? NEED_CODE : NEED_DWARF,
						   FRAME_SECTION_DEBUG);
		once_end(&tables->debug_once);
	}
	return tables->debug_frame && frame_index_find(tables->debug_frame, address, fde);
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

static bool infer(const struct site *site, struct rule *rule)
{
	const struct target *target = site->target;
	struct rule inferred = {};

	if (!target->infer || !target->infer(site, &inferred))
		return false;
	/* Generated code has its own ways, so a simulation counts only if it finds no frame. */
	if (target->link != SLOT_NONE && !recipe_is_register(inferred.pc, target->link) &&
	    site_is_generated(site))
		return false;
	*rule = inferred;
	return true;
}

/* The dynamic linker's entry point, and Arm's, have no rule that says "outermost". */
static bool is_entry_code(const struct site *site)
{
	const struct elf_file *file = site->file;
	struct cursor cursor = cursor_from(file->image, offsetof(Elf32_Ehdr, e_entry), file->swap);
	u64 entry = file->is_64bit ? cursor_u64(&cursor) : cursor_u32(&cursor), distance;

	entry &= ~(u64)site->target->mode_bits;
	if (!entry || site->address - entry > ENTRY_CODE_SIZE ||
	    site->object->identity.kind == OBJECT_VDSO)
		return false;

	const char *function = site_function(site, &distance);

	if (function)
		return strcmp(function, "_start") == 0 || strcmp(function, "_dl_start_user") == 0;
	return site->is_return && site->eh_frame &&
	       frame_index_next_start(site->eh_frame, entry) >= site->address &&
	       !infer(site, &(struct rule){});
}

/* A stub runs on its caller's frame. Only the header, which calls the dynamic linker, does not. */
static bool is_plt_stub(const struct site *site)
{
	const struct elf_section *plt = site->is_return ? NULL : site_plt(site);

	return plt && (strcmp(plt->name, ".plt") != 0 ||
		       site->address - plt->address >= site->target->plt_header_size);
}

static void compile_with_fde(struct site *site, const struct fde *fde, struct rule *rule)
{
	const struct target *target = site->target;

	cfi_compile(target, fde, site->address - site->is_return, rule);
	if (rule->kind != RULE_TABLE || target->link == SLOT_NONE)
		return;

	/* After a call, the link register cannot hold the return address any more. */
	bool is_in_doubt = site->is_return ? recipe_is_register(rule->pc, target->link) :
					     !cfi_describes_epilogue(target, fde);

	site->fde = fde;
	if (is_in_doubt && infer(site, rule))
		rule->kind = RULE_TABLE;
	site->fde = NULL;
}

static void compile_without_tables(const struct site *site, struct rule *rule)
{
	const struct target *target = site->target;
	u64 distance;

	if (target->link != SLOT_NONE && is_plt_stub(site)) {
		target_entry_rule(target, rule);
		return;
	}
	if (infer(site, rule))
		return;

	const char *function = site_function(site, &distance);

	rule->is_generated = site_is_generated(site);
	if (rule->is_generated && function && distance == 0)
		target_entry_rule(target, rule);
	else if (rule->is_generated)
		target_frame_pointer_rule(target, rule);
	else if (function && !site->is_return && distance < UINT32_MAX)
		rule->entry_distance = distance + 1;
}

static void compile_for_file(struct site *site, struct rule *rule)
{
	struct tables *tables = file_object_attachment(site->object, create_tables, destroy_tables);
	struct fde fde;

	site->file = file_object_file(site->object, NEED_CODE);
	if (!tables) {
		catalog_note_out_of_memory(site->object->catalog);
		return;
	}
	site->eh_frame = tables->eh_frame;

	/* A call can be a function's last instruction, so its return address is not looked up. */
	u64 address;

	if (!file_object_address(site->object, site->offset - site->is_return, &address)) {
		rule->kind = site->file ? RULE_NOT_CODE : RULE_NO_FILE;
		return;
	}
	site->address = address + site->is_return;
	if (site->file && !is_executable(site->file, address))
		rule->kind = RULE_NOT_CODE;
	else if (find_fde(site, tables, address, &fde))
		compile_with_fde(site, &fde, rule);
	else if (!site->file)
		rule->kind = RULE_NO_FILE;
	else if (is_entry_code(site))
		rule->kind = RULE_OUTERMOST;
	else
		compile_without_tables(site, rule);
}

static void compile_for_generated_code(const struct site *site, struct rule *rule)
{
	const struct jitdump *dump;
	u64 offset = site->offset - site->is_return;
	const struct jit_code *code = dump_object_code(site->object, offset, &dump);
	struct loose_frames frames = { .arch = site->target->arch };
	struct fde fde;

	if (code) {
		frames.bytes = code->eh_frame;
		frames.address = code->offset + jit_code_padded_size(code);
		frames.swap = dump->swap;
	}
	if (loose_frames_find(&frames, offset, &fde))
		cfi_compile(site->target, &fde, offset, rule);
	else
		compile_without_tables(site, rule);
}

void site_compile_rule(struct site *site, struct rule *rule)
{
	if (site->object->identity.kind == OBJECT_ANONYMOUS) {
		rule->kind = RULE_NOT_CODE;
		return;
	}
	if (target_trampoline_rule(site, rule))
		return;
	if (site->object->identity.kind == OBJECT_JIT)
		compile_for_generated_code(site, rule);
	else
		compile_for_file(site, rule);
	rule->follows_no_call =
		site->is_return && rule->kind != RULE_SIGNAL && !site->target->follows_call(site);
}
