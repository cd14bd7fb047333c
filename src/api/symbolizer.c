/* Single addresses, without a recording. */
#include "symbols/symbolizer.h"
#include "api/api.h"
#include "symbols/file_object.h"

struct perfsym_symbolizer {
	struct api_options options;
	struct catalog *catalog;
	struct symbolization result;
	struct api_stack stack;
};

static struct error *start(struct perfsym_symbolizer *symbolizer,
			   const struct perfsym_options *options)
{
	TRY(api_options_init(&symbolizer->options, options));
	return symbolizer_create(&symbolizer->options.session.symbols, &symbolizer->catalog);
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
	symbolization_deinit(&symbolizer->result);
	catalog_destroy(symbolizer->catalog);
	api_options_deinit(&symbolizer->options);
	free(symbolizer);
}

struct perfsym_error *perfsym_symbolizer_object(struct perfsym_symbolizer *symbolizer,
						const char *path, const char *build_id,
						struct perfsym_object **object)
{
	struct object *found = NULL;
	struct error *error = symbolizer_object(symbolizer->catalog, path, build_id, &found);

	*object = (struct perfsym_object *)found;
	return api_error(error);
}

static struct error *symbolize(struct perfsym_symbolizer *symbolizer, struct object *object,
			       enum perfsym_address_kind kind, u64 address)
{
	const struct symbol_options *options = &symbolizer->catalog->options;
	struct symbolization *result = &symbolizer->result;
	struct query query = { .object = object,
			       .kind = kind == PERFSYM_ELF_ADDRESS ? QUERY_ADDRESS : QUERY_OFFSET,
			       .value = address };

	if (kind != PERFSYM_ELF_ADDRESS && kind != PERFSYM_FILE_OFFSET)
		return error_create(ERROR_USAGE, "%d is no kind of address", (int)kind);
	TRY(symbolizer_find_code(query, result));

	struct location location = {
		.object = object,
		.offset = address,
		.symbol = result->symbol,
		.source = result->frames.items,
		.source_count =
			options->inline_frames ? result->frames.count : !!result->frames.count,
	};
	struct frame frame = { address, &location, CPU_MODE_UNKNOWN };

	if (query.kind == QUERY_ADDRESS && !file_object_offset(object, address, &location.offset))
		location.offset = 0;
	TRY(api_stack_fill(&symbolizer->stack, (struct stack){ .frames = &frame, .count = 1 },
			   options));
	return shrinkage_check(&symbolizer->options.known_shrinkage);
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
