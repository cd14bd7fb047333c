/* Single addresses, without a recording. */
#include "api/api.h"
#include "symbols/file_object.h"

struct perfsym_symbolizer {
	struct api_options options;
	struct catalog *catalog;
	source_frames source;
	struct api_stack stack;
};

static struct error *start(struct perfsym_symbolizer *symbolizer,
			   const struct perfsym_options *options)
{
	struct symbol_options *symbols = &symbolizer->options.session.symbols;

	TRY(api_options_init(&symbolizer->options, options));
	/* Each path comes from the caller, who thereby points at it. */
	symbols->trust_paths = true;
	return catalog_create(symbols, NULL, &symbolizer->catalog);
}

struct perfsym_error *perfsym_symbolizer_open(const struct perfsym_options *options,
					      struct perfsym_symbolizer **symbolizer)
{
	*symbolizer = calloc(1, sizeof(**symbolizer));

	struct error *error = *symbolizer ? start(*symbolizer, options) : error_no_memory();

	if (error)
		perfsym_symbolizer_close(TAKE(*symbolizer));
	return api_error(error);
}

void perfsym_symbolizer_close(struct perfsym_symbolizer *symbolizer)
{
	if (!symbolizer)
		return;
	api_stack_deinit(&symbolizer->stack);
	vector_deinit(&symbolizer->source);
	catalog_destroy(symbolizer->catalog);
	api_options_deinit(&symbolizer->options);
	free(symbolizer);
}

static struct error *find_object(struct catalog *catalog, const char *path, const char *build_id,
				 struct object **object)
{
	struct object_identity identity = { .kind = OBJECT_FILE,
					    .path = path ? path : "[unknown]" };
	AUTO_FREE char *absolute = path && path[0] != '/' ? realpath(path, NULL) : NULL;

	if (!path && !build_id)
		return error_create(ERROR_USAGE, "an object needs a path or a build ID");
	if (build_id && !build_id_parse(build_id, MIN(strlen(build_id), 2 * (size_t)BUILD_ID_MAX),
					&identity.build_id))
		return error_create(ERROR_USAGE, "'%s' is not a build ID in hex", build_id);
	if (absolute)
		identity.path = absolute;
	return file_object_get(catalog, &identity, object);
}

struct perfsym_error *perfsym_symbolizer_object(struct perfsym_symbolizer *symbolizer,
						const char *path, const char *build_id,
						struct perfsym_object **object)
{
	struct object *found = NULL;
	struct error *error = find_object(symbolizer->catalog, path, build_id, &found);

	*object = (struct perfsym_object *)found;
	return api_error(error);
}

static struct error *symbolize(struct perfsym_symbolizer *symbolizer, struct object *object,
			       enum perfsym_address_kind kind, u64 address)
{
	const struct symbol_options *options = &symbolizer->catalog->options;
	struct location location = { .object = object, .offset = address };
	struct frame frame = { address, &location, CPU_MODE_UNKNOWN };

	if (kind != PERFSYM_ELF_ADDRESS && kind != PERFSYM_FILE_OFFSET)
		return error_create(ERROR_USAGE, "%d is no kind of address", (int)kind);
	/* No segment holds this offset, so the look-up gives the reason. */
	if (kind == PERFSYM_ELF_ADDRESS && !file_object_offset(object, address, &location.offset))
		location.offset = UINT64_MAX;
	object_find_symbol(object, location.offset, &location.symbol);
	symbolizer->source.count = 0;
	if (options->inline_frames || options->source_lines)
		object_find_source(object, location.offset, &symbolizer->source);
	location.source = symbolizer->source.items;
	location.source_count =
		options->inline_frames ? symbolizer->source.count : !!symbolizer->source.count;
	if (location.offset == UINT64_MAX)
		location.offset = 0;
	TRY_ALLOC(!symbolizer->catalog->out_of_memory);
	return api_stack_fill(&symbolizer->stack, (struct stack){ .frames = &frame, .count = 1 },
			      options);
}

struct perfsym_error *perfsym_symbolize(struct perfsym_symbolizer *symbolizer,
					struct perfsym_object *object,
					enum perfsym_address_kind kind, uint64_t address,
					const struct perfsym_stack **stack)
{
	struct error *error = symbolize(symbolizer, (struct object *)object, kind, address);

	*stack = error ? NULL : &symbolizer->stack.published;
	return api_error(error);
}
