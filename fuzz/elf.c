/* As a program (symbols, stubs, Go's table, MiniDebugInfo, PE), listing, module and kcore. */
#include "formats/kernel/kcore.h"
#include "fuzz.h"
#include "symbols/elf/program_symbols.h"
#include "symbols/kernel/module_file.h"
#include "views/annotate/listing.h"

#define MODULE_START 0xffffffffc0000000
#define LISTED_BYTES 16

struct module {
	struct module_file file;
	struct kernel_image *image;
};

/* The ends of a range must have the match of the address that it was found from. */
static void check_range(struct program_symbols *symbols, u64 address,
			const struct symbol_match *match)
{
	struct margins margins = { MIN(address, KIB), MIN(~address, KIB) };

	if (program_symbols_find_range(symbols, address, &margins) != RANGE_UNIFORM)
		return;
	for (int side = 0; side < 2; side++) {
		u64 step = side ? margins.above : -margins.below;
		struct symbol_match end = {};

		program_symbols_match(symbols, address + step, &end);
		if (end.name != match->name || end.reason != match->reason || end.is_ambiguous ||
		    (end.name && end.offset != match->offset + step))
			abort();
	}
}

static void probe_program(void *symbols, const struct elf_section *section, u64 offset)
{
	struct symbol_match match = {};
	AUTO_FREE source_frames frames = {};

	program_symbols_match(symbols, section->address + offset, &match);
	fuzz_touch(match.name);
	check_range(symbols, section->address + offset, &match);
	program_symbols_find_source(symbols, section->address + offset, &frames);
	vector_for_each(frame, &frames) {
		fuzz_touch(frame->function);
		fuzz_touch(frame->file);
	}
}

static void read_program(struct catalog *catalog, struct elf_file *file)
{
	struct program_symbols symbols = {};

	program_symbols_init(&symbols, catalog, file, file);
	fuzz_visit_code(file, probe_program, &symbols);
	program_symbols_deinit(&symbols);
}

struct listed_file {
	struct object *object;
	struct lister lister;
};

static void probe_listing(void *context, const struct elf_section *section, u64 offset)
{
	struct listed_file *file = context;
	struct code_range range = { file->object, section->offset + offset, LISTED_BYTES, 0, "" };
	struct listing listing;

	if (fuzz_accepted(listing_init(&listing, &file->lister, &range))) {
		vector_for_each(listed, &listing.instructions)
			fuzz_touch(listed->target.name);
	}
	listing_deinit(&listing);
}

static void list_code(struct catalog *catalog, const struct elf_file *elf)
{
	struct listed_file file = { fuzz_file_object(catalog, elf->path) };

	fuzz_visit_code(elf, probe_listing, &file);
	lister_deinit(&file.lister);
}

static void probe_module(void *context, const struct elf_section *section, u64 offset)
{
	struct module *module = context;
	u64 address = module->file.addresses[section - module->file.elf->sections] + offset;
	u8 code[16];

	module_file_function_size(&module->file, address);
	module_file_read_code(&module->file, module->image, address, code, sizeof(code));
}

static void read_module(struct catalog *catalog, struct elf_file *file)
{
	struct kernel_files files = { .symbols = file, .code = file };
	struct module module = {};

	fuzz_require(kernel_image_get(catalog, true, NULL, &module.image));
	if (fuzz_accepted(module_file_init(&module.file, &module.image->object, &files))) {
		module_file_place_as_loaded(&module.file, MODULE_START);
		fuzz_require(module_file_finish(&module.file));
		fuzz_visit_code(file, probe_module, &module);
	}
	module_file_deinit(&module.file);
}

static void read_core(const char *path)
{
	struct kcore *kcore;
	u8 code[16];

	if (!fuzz_accepted(kcore_open(path, &kcore)))
		return;
	vector_for_each(segment, &kcore->segments)
		kcore_read(kcore, segment->address + segment->size / 2, code, sizeof(code));
	kcore_close(kcore);
}

void fuzz(struct bytes input)
{
	const char *path = fuzz_save("file", input);
	struct elf_file *file;
	struct build_id id;

	elf_probe_build_id(path, &id);
	read_core(path);
	/* On the heap, where a sanitizer sees a read past the end. */
	if (!fuzz_accepted(elf_file_open_memory(input, path, &file)))
		return;

	struct catalog *catalog = fuzz_catalog();

	if (file->type == ET_REL)
		read_module(catalog, file);
	else
		read_program(catalog, file);
	list_code(catalog, file);
	catalog_destroy(catalog);
	elf_file_close(file);
}
