#include "symbols/file_object.h"

#include <sys/mman.h>

#include "store/fingerprint.h"
#include "store/zip_member.h"
#include "symbols/dwarf.h"
#include "symbols/elf/program_symbols.h"
#include "symbols/embedded.h"
#include "symbols/folded.h"

#define COMPAT_VDSO_NAME "[vdso32]"

struct file_object {
	struct object object;
	struct file_set files;

	struct once symbols_once, dwarf_once, attachment_once;
	struct program_symbols symbols;
	struct dwarf *dwarf;
	void *attachment;
	void (*destroy_attachment)(void *attachment);
};

static const struct object_class file_class;

/* NULL for an object of another class. */
static struct file_object *as_file(struct object *object)
{
	return object->ops == &file_class.ops ? container_of(object, struct file_object, object) :
						NULL;
}

struct elf_file *file_object_file(struct object *object, enum file_need need)
{
	return as_file(object) ? file_set_get(&as_file(object)->files, need) : NULL;
}

struct build_id file_object_build_id(struct object *object)
{
	return as_file(object) ? file_set_build_id(&as_file(object)->files) :
				 object->identity.build_id;
}

/*
 * A debug file keeps the addresses of its binary's segments, but not always their offsets. Linkers
 * put each at the first offset after the one before that agrees with its address.
 */
static u64 inferred_offset(const struct elf_segment *segment, u64 *end_of_previous)
{
	u64 start = *end_of_previous +
		    (segment->address - *end_of_previous) % MAX(segment->alignment, 1);

	*end_of_previous = start + segment->memory_size;
	return start;
}

static bool infer_address(const struct elf_file *debug, u64 offset, u64 *address)
{
	u64 end = 0;

	for (size_t i = 0; i < debug->segment_count; i++) {
		const struct elf_segment *segment = &debug->segments[i];

		if (segment->type != PT_LOAD)
			continue;

		u64 start = inferred_offset(segment, &end);

		if (offset - start < segment->memory_size) {
			*address = segment->address + (offset - start);
			return segment->flags & PF_X;
		}
	}
	return false;
}

/* Zeroed data begins in the last page that is mapped from the file. */
static bool zeroed_data_address(const struct elf_file *binary, u64 offset, u64 *address)
{
	for (size_t i = binary->segment_count; i--;) {
		const struct elf_segment *segment = &binary->segments[i];

		if (segment->type == PT_LOAD && offset - segment->offset < segment->memory_size) {
			*address = segment->address + (offset - segment->offset);
			return true;
		}
	}
	return false;
}

/* The files that older versions of `perf inject --jit` write have no segments. */
static bool address_by_section(const struct elf_file *binary, u64 offset, u64 *address)
{
	const struct elf_section *text = elf_file_section(binary, ".text");

	if (!text || offset - text->offset >= text->size)
		return false;
	*address = text->address + (offset - text->offset);
	return true;
}

bool file_object_address(struct object *object, u64 offset, u64 *address)
{
	struct elf_file *file = file_object_layout(object);

	if (!file)
		return false;
	offset -= as_file(object)->files.binary.member_offset;
	if (!file->has_code)
		return infer_address(file, offset, address);
	if (!file->segment_count)
		return address_by_section(file, offset, address);
	return elf_file_offset_to_address(file, offset, address) ||
	       zeroed_data_address(file, offset, address);
}

bool file_object_offset(struct object *object, u64 address, u64 *offset)
{
	struct elf_file *file = file_object_layout(object);
	u64 end = 0;

	for (size_t i = 0; file && i < file->segment_count; i++) {
		const struct elf_segment *segment = &file->segments[i];

		if (segment->type != PT_LOAD)
			continue;

		u64 start = file->has_code ? segment->offset : inferred_offset(segment, &end);

		if (address - segment->address < segment->memory_size) {
			*offset = as_file(object)->files.binary.member_offset + start +
				  (address - segment->address);
			return true;
		}
	}
	return false;
}

static struct program_symbols *symbols_of(struct file_object *self)
{
	if (once_begin(&self->symbols_once)) {
		struct elf_file *binary = file_set_get(&self->files, NEED_CODE);

		program_symbols_init(&self->symbols, self->object.catalog, binary,
				     file_set_get(&self->files, NEED_SYMBOLS));
		once_end(&self->symbols_once);
	}
	return &self->symbols;
}

static struct dwarf *dwarf_of(struct file_object *self)
{
	if (once_begin(&self->dwarf_once)) {
		struct elf_file *file = file_set_get(&self->files, NEED_DWARF);

		self->dwarf = file ? dwarf_create(&self->object, file) : NULL;
		if (file && !self->dwarf)
			catalog_note_out_of_memory(self->object.catalog);
		once_end(&self->dwarf_once);
	}
	return self->dwarf;
}

/* The first time, this may unpack and decode much DWARF, long after the first look-up. */
static void choose_folded(struct file_object *self, u64 address, const char *callee,
			  struct symbol_match *match)
{
	bool is_first = !once_done(&self->dwarf_once);

	if (is_first)
		catalog_note_loading(&self->object, 1);
	if (!folded_choose(&symbols_of(self)->table, dwarf_of(self), address, callee, match))
		catalog_note_out_of_memory(self->object.catalog);
	if (is_first)
		catalog_note_loading(&self->object, -1);
}

void file_object_match(struct object *object, u64 address, struct symbol_match *match)
{
	program_symbols_match(symbols_of(as_file(object)), address, match);
	if (match->is_ambiguous)
		choose_folded(as_file(object), address, NULL, match);
}

static void find_symbol(struct object *object, u64 offset, struct symbol_match *match)
{
	struct file_object *self = as_file(object);
	u64 address = 0;

	if (embedded_match(object, offset, match))
		return;
	if (file_object_address(object, offset, &address))
		file_object_match(object, address, match);
	else if (file_set_layout(&self->files))
		match->reason = UNKNOWN_NO_SYMBOL;
	else
		match->reason = file_set_refusal(&self->files);
}

static void prefetch_symbol(struct object *object, u64 offset, unsigned int step)
{
	struct file_object *self = as_file(object);
	u64 address;

	if (once_done(&self->symbols_once) && file_object_address(object, offset, &address))
		symbol_table_prefetch(&self->symbols.table, address, step);
}

static enum range_kind find_range(struct object *object, u64 offset, bool with_source,
				  struct margins *margins)
{
	struct file_object *self = as_file(object);
	const struct elf_file *file = file_set_layout(&self->files);
	u64 address;

	if (embedded_find(object->catalog, object->identity.path))
		return RANGE_NONE;
	if (!file)
		return RANGE_UNIFORM;
	if (!file->has_code || !file->segment_count || (with_source && dwarf_of(self)))
		return RANGE_NONE;

	enum range_kind kind = RANGE_MIXED;

	if (file_object_address(object, offset, &address))
		kind = program_symbols_find_range(symbols_of(self), address, margins);
	for (size_t i = 0; i < file->segment_count; i++) {
		const struct elf_segment *segment = &file->segments[i];
		u64 start = self->files.binary.member_offset + segment->offset;

		if (segment->type != PT_LOAD)
			continue;
		margins_cut_range(margins, offset, start, segment->file_size);
		margins_cut_range(margins, offset, start, segment->memory_size);
	}
	return kind;
}

static const char *find_callee(struct object *object, u64 return_offset)
{
	struct file_object *self = as_file(object);
	u64 call;

	if (!file_object_address(object, return_offset - 1, &call) || !dwarf_of(self))
		return NULL;
	return dwarf_find_callee(dwarf_of(self), call + 1);
}

static bool match_callee(struct object *object, u64 offset, const char *callee,
			 struct symbol_match *match)
{
	u64 address;

	if (file_object_address(object, offset, &address))
		choose_folded(as_file(object), address, callee, match);
	return !match->is_ambiguous;
}

struct elf_file *file_object_layout(struct object *object)
{
	return as_file(object) ? file_set_layout(&as_file(object)->files) : NULL;
}

struct program_symbols *file_object_symbols(struct object *object)
{
	return symbols_of(as_file(object));
}

struct dwarf *file_object_dwarf(struct object *object)
{
	return dwarf_of(as_file(object));
}

void file_object_find_details(struct object *object, u64 address, source_frames *frames,
			      struct source_details *details)
{
	struct file_object *self = as_file(object);
	size_t before = frames->count;

	if (dwarf_of(self))
		dwarf_find_details(dwarf_of(self), address, frames, details);
	if (frames->count == before)
		program_symbols_find_source(symbols_of(self), address, frames);
}

static void find_source(struct object *object, u64 offset, source_frames *frames)
{
	u64 address;

	if (file_object_address(object, offset, &address))
		file_object_find_details(object, address, frames, NULL);
}

static size_t read_code(struct object *object, u64 offset, void *code, size_t size)
{
	const struct elf_file *binary = file_object_file(object, NEED_CODE);

	if (!binary)
		return 0;
	offset -= as_file(object)->files.binary.member_offset;

	struct bytes found = file_image_up_to(&binary->image, offset, size);

	if (found.size)
		memcpy(code, found.data, found.size);
	return found.size;
}

void *file_object_attachment(struct object *object, void *(*create)(struct object *object),
			     void (*destroy)(void *attachment))
{
	struct file_object *self = as_file(object);

	if (!self)
		return NULL;
	if (once_begin(&self->attachment_once)) {
		self->attachment = create(object);
		self->destroy_attachment = destroy;
		once_end(&self->attachment_once);
	}
	return self->attachment;
}

struct error *file_object_visit_files(struct object *object, used_file_visitor *visit,
				      void *context)
{
	const struct elf_file *binary = file_object_file(object, NEED_CODE);
	const struct elf_file *symbols = file_object_file(object, NEED_SYMBOLS);
	const struct elf_file *dwarf = file_object_file(object, NEED_DWARF);

	if (binary)
		TRY(visit(context, &(struct used_file){ ROLE_BINARY, binary, NULL }));
	if (symbols && symbols != binary)
		TRY(visit(context, &(struct used_file){ ROLE_DEBUG, symbols, NULL }));
	if (dwarf && dwarf != binary && dwarf != symbols)
		TRY(visit(context, &(struct used_file){ ROLE_DEBUG, dwarf, NULL }));
	if (!dwarf || !dwarf_of(as_file(object)))
		return NULL;
	return dwarf_visit_companions(dwarf_of(as_file(object)), visit, context);
}

static void init(struct object *object, const void *mapping)
{
	struct file_set *files = &as_file(object)->files;

	files->query = object_query(object);
	files->mapping = *(const struct first_mapping *)mapping;
	files->unverified = &object->unverified;
}

static void deinit(struct object *object)
{
	struct file_object *self = as_file(object);

	if (self->attachment)
		self->destroy_attachment(self->attachment);
	dwarf_destroy(self->dwarf);
	program_symbols_deinit(&self->symbols);
	file_set_deinit(&self->files);
}

static const struct object_class file_class = {
	.size = sizeof(struct file_object),
	.ops = { .find_symbol = find_symbol,
		 .prefetch_symbol = prefetch_symbol,
		 .find_range = find_range,
		 .find_source = find_source,
		 .read_code = read_code,
		 .deinit = deinit,
		 .find_callee = find_callee,
		 .match_callee = match_callee },
	.init = init,
};

static void find_nothing(UNUSED struct object *object, UNUSED u64 offset,
			 struct symbol_match *match)
{
	match->reason = UNKNOWN_NOT_CODE;
}

static const struct object_class anonymous_class = {
	.size = sizeof(struct object),
	.ops = { .find_symbol = find_nothing },
};

static struct error *get(struct catalog *catalog, const struct object_identity *identity,
			 const struct first_mapping *mapping, struct object **object)
{
	return catalog_get(catalog, identity,
			   identity->kind == OBJECT_ANONYMOUS ? &anonymous_class : &file_class,
			   mapping, object);
}

struct error *file_object_get(struct catalog *catalog, const struct object_identity *identity,
			      struct object **object)
{
	return get(catalog, identity, &(struct first_mapping){}, object);
}

/* A 32-bit process on a 64-bit kernel has a vdso of its own, though under the same name. */
static void set_apart_compat_vdso(const struct recording *recording, const struct mmap_record *mmap,
				  struct object_identity *identity)
{
	enum arch arch = recording->environment.arch;

	if (mmap->start > UINT32_MAX || (arch ? !arch_is_64bit(arch) : sizeof(long) < sizeof(u64)))
		return;

	const struct build_id *listed =
		recording_build_id(recording, COMPAT_VDSO_NAME, identity->guest);

	identity->instance = 1;
	if (!mmap->build_id.size)
		identity->build_id = listed ? *listed : (struct build_id){};
}

/* One path and ID, or one inode, may stand for several files. Each gets an object of its own. */
static u64 instance_of(struct catalog *catalog, const struct object_identity *identity,
		       const struct mmap_record *mmap)
{
	if (mmap->tag)
		return mmap->tag & TAG_IS_USUAL ? 0 : mmap->tag;

	u64 member = is_zip_name(identity->path) ? mmap->page_offset : 0;

	return identity->instance + member +
	       evidence_predates_rewrite(&catalog->store, identity, mmap->time);
}

struct error *file_object_get_mapped(struct catalog *catalog,
				     const struct object_identity *identity,
				     const struct mmap_record *mmap, struct object **object)
{
	struct object_identity own = *identity;
	struct first_mapping mapping = { .pid = mmap->pid,
					 .start = mmap->start,
					 .length = mmap->length,
					 .offset = mmap->page_offset,
					 .time = mmap->time,
					 .executable = mmap->protection & PROT_EXEC };

	if (own.kind == OBJECT_VDSO)
		set_apart_compat_vdso(catalog->recording, mmap, &own);
	else if (own.kind == OBJECT_FILE)
		own.instance = instance_of(catalog, &own, mmap);
	TRY(get(catalog, &own, &mapping, object));
	if (!mmap->tag || !as_file(*object))
		return NULL;

	u32 tag = mmap->tag & ~TAG_IS_USUAL, earlier = 0;

	if (atomic_compare_exchange_strong(&as_file(*object)->files.tag, &earlier, tag) ||
	    earlier == tag)
		return NULL;
	/* Recordings that were joined may each have their own usual file. */
	own.instance = tag;
	TRY(get(catalog, &own, &mapping, object));
	as_file(*object)->files.tag = tag;
	return NULL;
}
