#include "symbols/kernel/ksymbol.h"

struct ksymbol {
	struct object object;
	struct kernel_image *image;
	u64 start, size;
};

static struct ksymbol *ksymbol_of(struct object *object)
{
	return container_of(object, struct ksymbol, object);
}

static void find_symbol(struct object *object, u64 offset, struct symbol_match *match)
{
	*match = (struct symbol_match){ .name = object->identity.path,
					.offset = offset,
					.size = ksymbol_of(object)->size };
}

static const struct bpf_function *function_of(struct ksymbol *ksymbol)
{
	return bpf_programs_find(&ksymbol->image->bpf, ksymbol->object.catalog, ksymbol->start,
				 ksymbol->object.identity.path);
}

static void find_source(struct object *object, u64 offset, source_frames *frames)
{
	struct ksymbol *ksymbol = ksymbol_of(object);
	const struct bpf_function *function =
		object->catalog->options.source_lines ? function_of(ksymbol) : NULL;
	struct source_frame frame = { .function = object->identity.path };

	if (function && bpf_function_line(function, ksymbol->start + offset, &frame) &&
	    !vector_push(frames, frame))
		catalog_note_out_of_memory(object->catalog);
}

/* Memory is reused, so a kcore counts only if its kallsyms has this very code there. */
static size_t read_memory(struct ksymbol *ksymbol, u64 offset, void *code, size_t size)
{
	size_t got = 0;

	for (enum source_kind kind = 0; kind < SOURCE_COUNT && !got; kind++) {
		const struct kallsyms_source *source = kallsyms_source(ksymbol->image, kind);
		struct kallsyms_match found;

		if (source && kallsyms_find_loaded(source->table, ksymbol->start, 0, &found) &&
		    found.start == ksymbol->start &&
		    strcmp(found.name, ksymbol->object.identity.path) == 0)
			got = kallsyms_source_read(ksymbol->image, kind, ksymbol->start + offset,
						   code, size);
	}
	return got;
}

static size_t copy_from(struct bytes bytes, u64 offset, void *code, size_t size)
{
	if (offset >= bytes.size)
		return 0;
	size = MIN(size, bytes.size - offset);
	memcpy(code, bytes.data + offset, size);
	return size;
}

static size_t read_code(struct object *object, u64 offset, void *code, size_t size)
{
	struct ksymbol *ksymbol = ksymbol_of(object);
	const struct bpf_function *function = function_of(ksymbol);

	if (function && function->code.size)
		return copy_from(function->code, offset, code, size);
	return read_memory(ksymbol, offset, code, size);
}

static void init(struct object *object, const void *argument)
{
	const struct ksymbol *model = argument;

	ksymbol_of(object)->image = model->image;
	ksymbol_of(object)->start = model->start;
	ksymbol_of(object)->size = model->size;
}

struct error *ksymbol_get(struct kernel_image *image, const char *name, u64 start, u64 size,
			  struct object **object)
{
	static const struct object_class class = {
		.size = sizeof(struct ksymbol),
		.ops = { .find_symbol = find_symbol,
			 .find_source = find_source,
			 .read_code = read_code },
		.init = init,
	};
	const struct ksymbol model = { .image = image, .start = start, .size = size };
	const struct object_identity identity = { .kind = OBJECT_KSYMBOL,
						  .guest = image->object.identity.guest,
						  .path = name,
						  .instance = hash_u64(start) + size };

	return catalog_get(image->object.catalog, &identity, &class, &model, object);
}

static void find_no_symbol(UNUSED struct object *object, UNUSED u64 offset,
			   struct symbol_match *match)
{
	match->reason = UNKNOWN_NO_SYMBOL;
}

/* The path spells the bytes in hex, so a branch that is toggled a million times is two objects. */
static size_t read_poked_code(struct object *object, u64 offset, void *code, size_t size)
{
	const char *digits = object->identity.path;
	u64 length = object->identity.instance;

	size = offset < length ? MIN(size, length - offset) : 0;
	for (size_t i = 0; i < size; i++) {
		const char *pair = digits + 2 * (offset + i);

		((u8 *)code)[i] = 16 * hex_digit(pair[0]) + hex_digit(pair[1]);
	}
	return size;
}

struct error *text_poke_get(struct catalog *catalog, struct bytes code, struct object **object)
{
	static const struct object_class class = {
		.size = sizeof(struct object),
		.ops = { .find_symbol = find_no_symbol, .read_code = read_poked_code },
	};
	CLEANUP(buffer_deinit) struct buffer digits = {};

	for (size_t i = 0; i < code.size; i++) {
		buffer_hex(&digits, code.data[i] / 16, 1);
		buffer_hex(&digits, code.data[i] % 16, 1);
	}

	const struct object_identity identity = { .kind = OBJECT_ANONYMOUS,
						  .path = buffer_terminate(&digits),
						  .instance = code.size };

	TRY(buffer_check(&digits));
	return catalog_get(catalog, &identity, &class, NULL, object);
}
