#include "symbols/kernel/vmlinux.h"

#include <errno.h>
#include <unistd.h>

#include "store/kernel_paths.h"
#include "symbols/elf/elf_symbols.h"
#include "symbols/kernel/identity.h"
#include "symbols/kernel/image.h"

const char *vmlinux_option(const struct symbol_options *options, bool guest)
{
	if (guest)
		return options->guest_vmlinux;
	return options->ignore_vmlinux ? NULL : options->vmlinux;
}

/* As in perf, a relative path is first taken to be under --symfs. */
static const char *given_path(const struct symbol_options *options, const char *given,
			      struct buffer *storage)
{
	if (!options->symfs || (given[0] == '/' && access(given, F_OK) == 0))
		return given;
	buffer_printf(storage, "%s/%s", options->symfs, given);
	return access(buffer_terminate(storage), F_OK) == 0 ? storage->data : given;
}

struct error *vmlinux_check_option(const struct symbol_options *options, bool guest)
{
	CLEANUP(buffer_deinit) struct buffer storage = {};
	const char *given = vmlinux_option(options, guest);

	if (given && access(given_path(options, given, &storage), R_OK) != 0)
		return error_os(errno, "%s", given);
	return NULL;
}

/* Globals come last, and what is sought by name is one. 0 if there is none. */
static u64 linked_address(struct elf_file *file, const char *name)
{
	const struct elf_section *table = elf_file_section_of_type(file, SHT_SYMTAB);
	size_t count = elf_file_section_data(file, table).size /
		       (file->is_64bit ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym));
	struct elf_symbol symbol;

	while (count && elf_file_symbol(file, table, --count, &symbol)) {
		if (symbol.section != SHN_UNDEF && strcmp(symbol.name, name) == 0)
			return symbol.value;
	}
	return 0;
}

/* The running kernel's ID is a guess at an ID that was not recorded, and the user knows better. */
static void try_given(struct kernel_image *image, const char *given)
{
	const struct symbol_options *options = &image->object.catalog->options;
	struct kernel_files *files = &image->vmlinux.files;
	CLEANUP(buffer_deinit) struct buffer storage = {};

	kernel_find_given(object_query(&image->object), image->object.identity.build_id,
			  given_path(options, given, &storage), files);
	if (!files->symbols && !image->object.catalog->out_of_memory)
		log_warning(
			options->log, "%s gives no names: %s", given,
			unknown_describe(files->reason ? files->reason : UNKNOWN_STRIPPED)->cause);
}

/* Without the reference address, only the user can say that KASLR did not move the kernel. */
static bool may_search(struct kernel_image *image)
{
	return !image->object.catalog->options.ignore_vmlinux && image->reference_address;
}

static void seek(struct kernel_image *image)
{
	const char *given =
		vmlinux_option(&image->object.catalog->options, image->object.identity.guest);

	if (!once_begin(&image->vmlinux.sought))
		return;
	if (given)
		try_given(image, given);
	if (may_search(image))
		kernel_find_vmlinux(object_query(&image->object),
				    kernel_object_build_id(&image->object), image->listed_path,
				    &image->vmlinux.files);
	once_end(&image->vmlinux.sought);
}

bool vmlinux_has_symbols(struct kernel_image *image)
{
	seek(image);
	return image->vmlinux.files.symbols;
}

bool vmlinux_download(struct kernel_image *image)
{
	struct vmlinux *vmlinux = &image->vmlinux;

	if (vmlinux_has_symbols(image))
		return true;
	if (once_begin(&vmlinux->download_tried)) {
		if (may_search(image))
			kernel_download(object_query(&image->object),
					kernel_object_build_id(&image->object),
					&vmlinux->downloaded);
		once_end(&vmlinux->download_tried);
	}
	return vmlinux->downloaded.symbols;
}

/* Old kernels lack _text in kallsyms and new ones may lack it here; the text begins there. */
static u64 shift_of(const struct kernel_image *image, struct elf_file *file)
{
	u64 linked = linked_address(file, image->reference);
	const struct elf_section *text = elf_file_section(file, ".text");

	if (!linked && text)
		linked = text->address;
	return image->reference_address && linked ? image->reference_address - linked : 0;
}

static bool build_index(struct kernel_image *image)
{
	struct vmlinux *vmlinux = &image->vmlinux;
	struct elf_file *file = vmlinux->file;

	vmlinux->shift = shift_of(image, file);
	vmlinux->dwarf = dwarf_create(&image->object, file);
	return vmlinux->dwarf &&
	       elf_add_symbols(file, elf_file_section_of_type(file, SHT_SYMTAB),
			       &vmlinux->symbols) &&
	       symbol_table_finish(&vmlinux->symbols, DEMANGLE_NOTHING);
}

/* NULL if there is no file. */
static const struct vmlinux *indexed(struct kernel_image *image)
{
	struct vmlinux *vmlinux = &image->vmlinux;

	if (once_begin(&vmlinux->indexed)) {
		if (vmlinux_download(image))
			vmlinux->file = vmlinux->files.symbols ? vmlinux->files.symbols :
								 vmlinux->downloaded.symbols;
		if (vmlinux->file && !build_index(image)) {
			catalog_note_out_of_memory(image->object.catalog);
			vmlinux->file = NULL;
		}
		once_end(&vmlinux->indexed);
	}
	return vmlinux->file ? vmlinux : NULL;
}

bool vmlinux_find_symbol(struct kernel_image *image, u64 address, struct symbol_match *match)
{
	const struct vmlinux *vmlinux = indexed(image);

	if (!vmlinux)
		return false;

	u64 linked = address - vmlinux->shift;
	const struct symbol *symbol = symbol_table_find(&vmlinux->symbols, linked);

	/* After a call that does not return, a function's end is a return address of its own. */
	if (!symbol)
		symbol = symbol_table_find(&vmlinux->symbols, linked - 1);
	/* x86 links its per-CPU variables at zero, where nothing of them lies. */
	if (!symbol || !vmlinux->file->sections[symbol->tag].address)
		return false;
	*match = (struct symbol_match){ .name = symbol_table_name(&vmlinux->symbols, symbol),
					.offset = linked - symbol->start,
					.size = symbol->size,
					.is_data = symbol->is_data };
	return true;
}

bool vmlinux_find_range(struct kernel_image *image, u64 address, struct margins *margins)
{
	const struct vmlinux *vmlinux = indexed(image);

	return vmlinux &&
	       symbol_table_find_range(&vmlinux->symbols, address - vmlinux->shift, margins);
}

void vmlinux_find_source(struct kernel_image *image, u64 address, source_frames *frames)
{
	const struct vmlinux *vmlinux = indexed(image);

	if (vmlinux)
		dwarf_find_source(vmlinux->dwarf, address - vmlinux->shift, frames);
}

size_t vmlinux_read_code(struct kernel_image *image, u64 address, void *code, size_t size)
{
	const struct vmlinux *vmlinux = indexed(image);

	if (!vmlinux)
		return 0;

	const struct elf_file *file =
		vmlinux->files.code ? vmlinux->files.code : vmlinux->downloaded.code;
	struct bytes bytes =
		file ? elf_file_bytes_at(file, address - vmlinux->shift) : (struct bytes){};

	size = MIN(size, bytes.size);
	if (size)
		memcpy(code, bytes.data, size);
	return size;
}

u64 vmlinux_address_of(struct kernel_image *image, const char *name)
{
	const struct vmlinux *vmlinux = indexed(image);
	u64 linked = vmlinux ? linked_address(vmlinux->file, name) : 0;

	return linked ? linked + vmlinux->shift : 0;
}

const char *vmlinux_file_position(struct kernel_image *image, u64 *address)
{
	const struct vmlinux *vmlinux = indexed(image);

	for (size_t i = 0; vmlinux && i < vmlinux->file->segment_count; i++) {
		const struct elf_segment *segment = &vmlinux->file->segments[i];
		u64 within = *address - vmlinux->shift - segment->address;

		if (segment->type == PT_LOAD && within < segment->memory_size) {
			*address = segment->offset + within;
			return vmlinux->file->path;
		}
	}
	return NULL;
}

void vmlinux_deinit(struct vmlinux *vmlinux)
{
	if (vmlinux->dwarf)
		dwarf_destroy(vmlinux->dwarf);
	symbol_table_deinit(&vmlinux->symbols);
	kernel_files_deinit(&vmlinux->files);
	kernel_files_deinit(&vmlinux->downloaded);
}
