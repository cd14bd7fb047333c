#include "pipeline/unwinding/binaries.h"

#include "state/jit.h"
#include "symbols/file_object.h"
#include "symbols/jit/dump_object.h"
#include "unwind/code.h"
#include "unwind/unwind.h"

/* An object's unwind tables, shared by all threads. */
struct tables {
	struct frame_index *eh_frame, *debug_frame;
	struct once debug_once;
};

static enum binary_kind kind_of(void *handle)
{
	const struct object *object = handle;

	switch (object->identity.kind) {
	case OBJECT_ANONYMOUS:
		return BINARY_DATA;
	case OBJECT_JIT:
		return BINARY_JIT_MEMORY;
	case OBJECT_VDSO:
		return BINARY_VDSO;
	default:
		return is_jitted_file(object->identity.path) ? BINARY_JIT_FILE : BINARY_FILE;
	}
}

static bool read_code(void *handle, u64 offset, void *code, size_t size)
{
	return object_read_code(handle, offset, code, size) == size;
}

static const char *find_function(void *handle, u64 offset, u64 *distance)
{
	struct symbol_match match;

	object_find_symbol(handle, offset, &match);
	*distance = match.offset;
	return match.reason == UNKNOWN_NONE ? match.name : NULL;
}

static struct elf_file *code_file(void *handle)
{
	return file_object_file(handle, NEED_CODE);
}

static bool file_address(void *handle, u64 offset, u64 *address)
{
	return file_object_address(handle, offset, address);
}

static struct frame_index *index_frames(struct object *object, enum file_need need,
					enum frame_section section)
{
	struct elf_file *file = file_object_file(object, need);
	struct frame_index *index = NULL;

	if (file && section == FRAME_SECTION_DEBUG) {
		struct error *loss =
			elf_file_check_section(file, elf_file_section(file, ".debug_frame"));

		if (loss)
			log_loss(object->catalog->options.log, "%s, so stacks may end early",
				 loss->message);
		error_destroy(loss);
	}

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

static const struct frame_index *find_frame_index(void *handle, enum frame_section section)
{
	struct object *object = handle;
	struct tables *tables = file_object_attachment(object, create_tables, destroy_tables);

	if (!tables) {
		catalog_note_out_of_memory(object->catalog);
		return NULL;
	}
	if (section == FRAME_SECTION_EH)
		return tables->eh_frame;
	if (once_begin(&tables->debug_once)) {
		/* Some builds strip all DWARF but .debug_frame from the binary. */
		const struct elf_file *file = code_file(object);
		bool own = file && elf_file_section(file, ".debug_frame");

		tables->debug_frame = index_frames(object, own ? NEED_CODE : NEED_DWARF, section);
		once_end(&tables->debug_once);
	}
	return tables->debug_frame;
}

static bool find_jit_frames(void *handle, u64 offset, struct loose_frames *frames)
{
	const struct jitdump *dump;
	const struct jit_code *code = dump_object_code(handle, offset, &dump);

	if (!code)
		return false;
	frames->bytes = code->eh_frame;
	frames->address = code->offset + jit_code_padded_size(code);
	frames->swap = dump->swap;
	return true;
}

static const struct binary_ops object_binary_ops = {
	.kind = kind_of,
	.read_code = read_code,
	.find_function = find_function,
	.file = code_file,
	.file_address = file_address,
	.frame_index = find_frame_index,
	.jit_frames = find_jit_frames,
};

static bool find_binary(void *scene, u64 address, struct binary *binary, u64 *offset)
{
	const struct mapping *mapping = scene_find(scene, CPU_MODE_USER, address);

	if (!mapping)
		return false;
	*binary = (struct binary){ &object_binary_ops, mapping->object, mapping->object->index };
	*offset = mapping_offset(mapping, address);
	return true;
}

struct code_map scene_code_map(const struct scene *scene)
{
	return (struct code_map){ .find = find_binary,
				  .context = (void *)scene,
				  .version = scene->versions[CPU_MODE_USER] };
}

bool object_follows_call(struct object *object, u64 offset)
{
	const struct elf_file *file = file_object_layout(object);
	enum arch arch = file ? file->arch : object->catalog->recording->environment.arch;
	struct code_address here = { .arch = unwind_arch_for(arch, !arch_is_64bit(arch)),
				     .binary = { .ops = &object_binary_ops, .handle = object },
				     .offset = offset,
				     .is_return = true };
	u8 byte;

	if (!file && !code_read(&here, -1, &byte, sizeof(byte)))
		return false;
	return here.arch && here.arch->follows_call(&here);
}
