#include "tools/symbolize/answer.h"

#include "symbols/elf/program_symbols.h"
#include "symbols/file_object.h"

static const char *styled_path(const char *path, const char *directory, enum path_style style)
{
	if (!path || style == PATH_FULL)
		return path;
	if (style == PATH_BASE_NAME)
		return base_name(path);
	if (directory && starts_with(path, directory) && path[strlen(directory)] == '/')
		return path + strlen(directory) + 1;
	return path;
}

static struct answer_frame frame_from(const struct source_frame *source,
				      const struct source_detail *detail,
				      const struct answer_options *options)
{
	struct answer_frame frame = {
		.function =
			options->naming == NAME_SHORT ? detail->function.name : source->function,
		.file = styled_path(source->file, detail->directory, options->paths),
		.line = source->line,
		.column = detail->column,
		.discriminator = detail->discriminator,
		.is_approximate = detail->is_approximate,
		.start = detail->function,
	};

	frame.start.file = styled_path(frame.start.file, detail->directory, options->paths);
	return frame;
}

/*
 * LLVM prefers the symbol. binutils prefers DWARF's name, which lacks such suffixes as ".cold",
 * unless that is the bare name of a C++ function. An assembler describes each alias of a function,
 * and perf takes any name but its own symbol's for an inlined call.
 */
static bool prefers_symbol(const struct symbolization *found, const struct answer_options *options)
{
	const char *symbol = found->symbol.name;

	if (options->dialect != DIALECT_BINUTILS)
		return options->naming == NAME_LINKAGE;
	if (!found->frames.count || !vector_last(&found->frames)->function)
		return true;

	const char *file = vector_last(&found->frames)->file;

	if (file && (ends_with(file, ".S") || ends_with(file, ".s")))
		return true;
	return !vector_last(&found->details.list)->has_linkage_name &&
	       (may_be_mangled(symbol) || strpbrk(symbol, ":("));
}

static void apply_symbol(struct answerer *answerer, struct module *module, u64 address,
			 const struct answer_options *options)
{
	const struct symbol_match *symbol = &answerer->found.symbol;

	if (!answerer->frames.count || !symbol->name || !prefers_symbol(&answerer->found, options))
		return;

	struct answer_frame *frame = vector_last(&answerer->frames);

	frame->function = symbol->name;
	frame->start.address = address - symbol->offset;
	if (!frame->file)
		frame->file = symbol_files_find(&module->symbol_files,
						file_object_file(module->object, NEED_SYMBOLS),
						frame->start.address);
}

/* Appends the frames at an address, or none if nothing at all is known. */
static struct error *add_code(struct answerer *answerer, struct module *module, u64 address,
			      const struct answer_options *options)
{
	struct symbolization *found = &answerer->found;
	struct query query = { .object = module->object,
			       .value = address,
			       .section = options->section };

	found->details.with_declarations = options->with_starts || options->naming == NAME_SHORT ||
					   options->dialect == DIALECT_BINUTILS;
	found->details.skips_line_zero = options->skips_line_zero;
	TRY(symbolizer_find_code(query, found));

	size_t count = options->inlines ? found->frames.count : MIN(found->frames.count, 1);

	for (size_t i = 0; i < count; i++)
		TRY_ALLOC(vector_push(&answerer->frames,
				      frame_from(&found->frames.items[i],
						 &found->details.list.items[i], options)));
	if (!count && found->symbol.name)
		TRY_ALLOC(vector_push(&answerer->frames, (struct answer_frame){}));
	if (count == found->frames.count || !options->names_innermost)
		apply_symbol(answerer, module, address, options);
	return NULL;
}

static struct error *find_data(struct answer *answer, u64 address,
			       const struct answer_options *options)
{
	struct source_declaration declaration;
	struct symbol_match symbol;

	TRY(symbolizer_find_data(answer->module->object, address, &symbol, &declaration));
	if (symbol.name)
		answer->data = (typeof(answer->data)){
			.name = symbol.name,
			.file = styled_path(declaration.file, NULL, options->paths),
			.start = address - symbol.offset,
			.size = symbol.size,
			.line = declaration.line,
		};
	return NULL;
}

static struct error *find_locals(struct answerer *answerer, struct answer *answer, u64 address,
				 const struct answer_options *options)
{
	source_locals *found = &answerer->locals;

	TRY(symbolizer_find_locals(answer->module->object, address, found));
	vector_for_each(local, found)
		local->declaration.file =
			styled_path(local->declaration.file, NULL, options->paths);
	TRY_ALLOC(answer->locals.items = arena_copy(&answerer->arena, found->items,
						    found->count * sizeof(*found->items)));
	answer->locals.count = found->count;
	return NULL;
}

/* binutils goes on as if it had been given the first such symbol's address. */
static struct error *find_symbol(struct answerer *answerer, struct answer *answer,
				 const struct answer_options *options)
{
	const struct symbol_table *table = &file_object_symbols(answer->module->object)->table;
	/* perf sends a comma after each address, and a search by name reads all symbols. */
	bool is_comma = !strcmp(answer->symbol, ",");
	const struct symbol *symbol =
		is_comma ? NULL : symbols_next_named(table, answer->symbol, NULL);
	struct answer_options one_frame = *options;

	if (options->dialect == DIALECT_BINUTILS) {
		answer->request.value = symbol ? symbol->start + answer->request.value : 0;
		return symbol ? add_code(answerer, answer->module, answer->request.value, options) :
				NULL;
	}
	one_frame.inlines = one_frame.names_innermost = false;
	for (; symbol; symbol = symbols_next_named(table, answer->symbol, symbol)) {
		u64 offset = answer->request.value < symbol->size ? answer->request.value : 0;

		TRY(add_code(answerer, answer->module, symbol->start + offset, &one_frame));
	}
	return NULL;
}

struct error *answer_find(struct answerer *answerer, struct answer *answer,
			  const struct answer_options *options)
{
	const struct request *request = &answer->request;
	u64 address = request->value - options->adjustment;

	if (text_length(request->symbol))
		TRY_ALLOC(answer->symbol = arena_format(&answerer->arena, "%.*s",
							(int)text_length(request->symbol),
							request->symbol.at));
	if (!answer->module || answer->module->fault)
		return NULL;
	if (request->kind == REQUEST_FRAME)
		return request->has_address ? find_locals(answerer, answer, address, options) :
					      NULL;
	if (request->kind == REQUEST_DATA)
		return request->has_address ? find_data(answer, address, options) : NULL;
	answerer->frames.count = 0;
	if (answer->symbol)
		TRY(find_symbol(answerer, answer, options));
	else if (request->has_address)
		TRY(add_code(answerer, answer->module, address, options));
	answer->frames.count = answerer->frames.count;
	if (answer->frames.count)
		TRY_ALLOC(answer->frames.items =
				  arena_copy(&answerer->arena, answerer->frames.items,
					     answer->frames.count * sizeof(struct answer_frame)));
	return NULL;
}

void answerer_deinit(struct answerer *answerer)
{
	vector_deinit(&answerer->frames);
	vector_deinit(&answerer->locals);
	symbolization_deinit(&answerer->found);
	arena_deinit(&answerer->arena);
	*answerer = (struct answerer){};
}
