#include "symbols/embedded.h"

#include <sys/mman.h>

#include "base/table.h"
#include "formats/perfdata/reader.h"

#define MAX_KERNEL_FUNCTION_SIZE (64 * KIB)

enum simpleperf_file_type {
	SIMPLEPERF_KERNEL,
	SIMPLEPERF_MODULE,
	SIMPLEPERF_ELF
};

/* The fields of simpleperf's protocol buffers. */
enum {
	FILE_PATH = 1,
	FILE_TYPE,
	FILE_BASE,
	FILE_SYMBOL,
	FILE_DEX,
	FILE_ELF,
	FILE_MODULE
};
enum {
	SYMBOL_ADDRESS = 1,
	SYMBOL_SIZE,
	SYMBOL_NAME
};
enum {
	WIRE_NUMBER = 0,
	WIRE_BYTES = 2,
	WIRE_TYPE_BITS = 3
};

struct listed_file {
	struct embedded_file file;
	/* The lowest address of its code, and the offset of that address if it is given. */
	u64 base, base_offset;
	bool needs_mapping; /* older simpleperf puts `base` at the start of the mapping */
	bool is_mapped, is_absolute;
	u64 mapped_offset;
};

struct embedded {
	struct interner paths;
	VECTOR(struct listed_file) files; /* by the number of their path */
	struct table file_by_id;
	struct arena names;
};

/* Valid until the next call. */
static struct listed_file *file_for(struct embedded *embedded, const void *path, size_t length)
{
	u32 index = interner_add(&embedded->paths, path, length);

	if (index == INTERNER_NONE || !vector_extend(&embedded->files, index + 1))
		return NULL;
	return &embedded->files.items[index];
}

static bool add_symbol(struct listed_file *listed, u64 start, u64 size, const char *name)
{
	return !*name ||
	       symbol_table_add(
		       &listed->file.table,
		       (struct symbol){ .start = start, .size = size ? size : 1, .name = name });
}

static void set_base(struct listed_file *listed, u64 type, u64 base, u64 base_offset)
{
	bool has_layout = type == SIMPLEPERF_ELF || type == SIMPLEPERF_MODULE;

	listed->base = has_layout ? base : 0;
	listed->base_offset = has_layout && base_offset != UINT64_MAX ? base_offset : 0;
	listed->needs_mapping = type == SIMPLEPERF_ELF && base_offset == UINT64_MAX;
}

static struct error *read_simpleperf_file(struct embedded *embedded, struct cursor cursor)
{
	const char *path = cursor_string(&cursor);
	struct listed_file *listed = file_for(embedded, path, strlen(path));
	u32 type = cursor_u32(&cursor);
	u64 base = cursor_u64(&cursor);

	TRY_ALLOC(listed);
	for (u32 left = cursor_u32(&cursor); left && !cursor.failed; left--) {
		u64 start = cursor_u64(&cursor);
		u32 size = cursor_u32(&cursor);

		TRY_ALLOC(add_symbol(listed, start, size, cursor_string(&cursor)));
	}
	set_base(listed, type, base, cursor_left(&cursor) ? cursor_u64(&cursor) : UINT64_MAX);
	return NULL;
}

struct field {
	u64 key, number;
	struct cursor contents;
};

static bool next_field(struct cursor *message, struct field *field)
{
	u64 tag = cursor_uleb128(message), wire_type = tag % BIT(WIRE_TYPE_BITS);

	field->key = tag >> WIRE_TYPE_BITS;
	field->number = cursor_uleb128(message);
	field->contents = cursor_split(message, wire_type == WIRE_BYTES ? field->number : 0);
	return !message->failed && (wire_type == WIRE_NUMBER || wire_type == WIRE_BYTES);
}

/* A field that is left out is zero or empty. */
static struct field find_field(struct cursor message, u64 key)
{
	struct field field;

	while (next_field(&message, &field)) {
		if (field.key == key)
			return field;
	}
	return (struct field){ .contents = cursor_over((struct bytes){}, false) };
}

static struct error *read_simpleperf_message(struct embedded *embedded, struct cursor message)
{
	struct cursor path = find_field(message, FILE_PATH).contents;
	struct listed_file *listed = file_for(embedded, path.at, cursor_left(&path));
	u64 type = find_field(message, FILE_TYPE).number;
	struct field layout = find_field(message, type == SIMPLEPERF_ELF ? FILE_ELF : FILE_MODULE);
	struct field field;

	TRY_ALLOC(listed);
	set_base(listed, type, find_field(message, FILE_BASE).number,
		 find_field(layout.contents, 1).number);
	while (next_field(&message, &field)) {
		if (field.key != FILE_SYMBOL)
			continue;

		struct cursor text = find_field(field.contents, SYMBOL_NAME).contents;
		const char *name = arena_copy(&embedded->names, text.at, cursor_left(&text));

		TRY_ALLOC(name &&
			  add_symbol(listed, find_field(field.contents, SYMBOL_ADDRESS).number,
				     find_field(field.contents, SYMBOL_SIZE).number, name));
	}
	return NULL;
}

static struct error *read_files(struct embedded *embedded, struct cursor cursor,
				struct error *(*read_file)(struct embedded *, struct cursor))
{
	while (cursor_left(&cursor)) {
		u32 size = cursor_u32(&cursor);

		TRY(read_file(embedded, cursor_split(&cursor, size)));
	}
	return NULL;
}

/* hiperf takes them from kallsyms, without sizes, and lists every one that was sampled. */
static void stretch_kernel_symbols(struct listed_file *listed)
{
	vector_for_each(symbol, &listed->file.table.symbols) {
		if (symbol->size == 1) {
			symbol->size = MAX_KERNEL_FUNCTION_SIZE;
			symbol->open_ended = true;
		}
	}
}

static struct error *read_hiperf(struct embedded *embedded, struct cursor cursor)
{
	for (u32 files = cursor_u32(&cursor); files && !cursor.failed; files--) {
		const char *path = feature_string(&cursor);
		struct listed_file *listed = file_for(embedded, path, strlen(path));

		TRY_ALLOC(listed);
		cursor_u32(&cursor); /* type */
		listed->base = cursor_u64(&cursor);
		listed->base_offset = cursor_u64(&cursor);
		if (listed->base == UINT64_MAX)
			listed->base = listed->base_offset = 0;
		feature_string(&cursor); /* build ID */
		for (u32 left = cursor_u32(&cursor); left && !cursor.failed; left--) {
			u64 start = cursor_u64(&cursor);
			u32 size = cursor_u32(&cursor);

			TRY_ALLOC(add_symbol(listed, start, size, feature_string(&cursor)));
		}
		if (strcmp(path, "[kernel.kallsyms]") == 0)
			stretch_kernel_symbols(listed);
	}
	return NULL;
}

static struct error *read_dso_record(struct embedded *embedded, struct cursor body)
{
	u64 type = cursor_u64(&body), id = cursor_u64(&body), base = cursor_u64(&body);
	const char *path = cursor_string(&body);
	struct listed_file *listed = file_for(embedded, path, strlen(path));
	struct table_slot *slot = table_insert(&embedded->file_by_id, id);

	TRY_ALLOC(listed && slot);
	set_base(listed, type, base, UINT64_MAX);
	slot->number = listed - embedded->files.items;
	return NULL;
}

static struct error *read_symbol_record(struct embedded *embedded, struct cursor body)
{
	u64 start = cursor_u64(&body), size = cursor_u64(&body);
	const struct table_slot *slot = table_find(&embedded->file_by_id, cursor_u64(&body));
	const char *name = arena_string(&embedded->names, cursor_string(&body));

	TRY_ALLOC(name &&
		  (!slot || add_symbol(&embedded->files.items[slot->number], start, size, name)));
	return NULL;
}

static struct error *read_mapping(struct embedded *embedded, const struct record *record)
{
	struct mmap_record mmap;

	TRY(mmap_record_parse(record, &mmap));

	struct listed_file *listed = file_for(embedded, mmap.path, strlen(mmap.path));

	TRY_ALLOC(listed);
	listed->is_absolute |= !!(mmap.protection & SIMPLEPERF_PROT_JIT);
	if (!listed->is_mapped && (mmap.protection & PROT_EXEC)) {
		listed->is_mapped = true;
		listed->mapped_offset = mmap.page_offset;
	}
	return NULL;
}

static struct error *read_simpleperf_records(struct embedded *embedded, struct recording *recording)
{
	CLEANUP(record_source_close) struct record_source *source = NULL;
	struct record record;

	TRY(reader_open(recording, (struct read_options){ .order = READ_AS_STORED, .quiet = true },
			&source));
	for (;;) {
		TRY(source->next(source, &record));
		if (!record.data)
			return NULL;
		if (record.type == RECORD_SIMPLEPERF_DSO)
			TRY(read_dso_record(embedded, record_body(&record)));
		else if (record.type == RECORD_SIMPLEPERF_SYMBOL)
			TRY(read_symbol_record(embedded, record_body(&record)));
		else if (record.type == RECORD_MMAP || record.type == RECORD_MMAP2)
			TRY(read_mapping(embedded, &record));
	}
}

static struct error *read_all(struct embedded *embedded, struct recording *recording)
{
	if (recording->producer == PRODUCER_HIPERF)
		return read_hiperf(embedded, recording_feature(recording, FEATURE_HIPERF_FIRST));
	TRY(read_files(embedded, recording_feature(recording, FEATURE_SIMPLEPERF_FILE),
		       read_simpleperf_file));
	TRY(read_files(embedded, recording_feature(recording, FEATURE_SIMPLEPERF_FILE2),
		       read_simpleperf_message));
	return recording->seekable ? read_simpleperf_records(embedded, recording) : NULL;
}

static void *create(struct catalog *catalog)
{
	struct embedded *embedded = calloc(1, sizeof(*embedded));

	if (!embedded)
		return NULL;

	/* The main pass over the records reports any damage. */
	struct error *error = read_all(embedded, catalog->recording);

	if (error && error->code == ERROR_NO_MEMORY)
		catalog_note_out_of_memory(catalog);
	error_destroy(error);
	vector_for_each(listed, &embedded->files) {
		u64 offset = listed->needs_mapping ? listed->mapped_offset : listed->base_offset;

		listed->file.bias = listed->is_absolute ? 0 : listed->base - offset;
		if (!symbol_table_finish(&listed->file.table, demangling_of(&catalog->options)))
			catalog_note_out_of_memory(catalog);
	}
	return embedded;
}

static void destroy(void *state)
{
	struct embedded *embedded = state;

	vector_for_each(listed, &embedded->files)
		symbol_table_deinit(&listed->file.table);
	vector_deinit(&embedded->files);
	interner_deinit(&embedded->paths);
	table_deinit(&embedded->file_by_id);
	arena_deinit(&embedded->names);
	free(embedded);
}

const struct embedded_file *embedded_find(struct catalog *catalog, const char *path)
{
	if (!catalog->recording || catalog->recording->producer == PRODUCER_PERF)
		return NULL;

	const struct embedded *embedded = catalog_slot(catalog, CATALOG_EMBEDDED, create, destroy);
	u32 index = embedded ? interner_find(&embedded->paths, path, strlen(path)) : INTERNER_NONE;

	if (!embedded || index >= embedded->files.count ||
	    !embedded->files.items[index].file.table.symbols.count)
		return NULL;
	return &embedded->files.items[index].file;
}

bool embedded_match(struct object *object, u64 offset, struct symbol_match *match)
{
	const struct embedded_file *file = embedded_find(object->catalog, object->identity.path);
	struct symbol_match found = {};

	if (!file || !symbol_table_match(&file->table, offset + file->bias, &found))
		return false;
	*match = found;
	return true;
}
