#include "api/arrow.h"

#include <errno.h>
#include <limits.h>

#define ARROW_NULLABLE 2
#define MOST_BUFFERS 3

/* What a schema or an array owns. A consumer may move a child out, so each has one to itself. */
struct schema_parts {
	struct ArrowSchema children[ARROW_MOST_COLUMNS], *pointers[ARROW_MOST_COLUMNS];
};

struct array_parts {
	struct arrow_table *table;
	const void *buffers[MOST_BUFFERS];
	struct ArrowArray children[ARROW_MOST_COLUMNS], *pointers[ARROW_MOST_COLUMNS];
};

struct stream_state {
	struct arrow_table *table;
	bool is_read;
};

void arrow_add_number(struct arrow_column *column, u64 number)
{
	u32 narrow = number;

	if (column->type == ARROW_U64)
		buffer_append(&column->values, &number, sizeof(number));
	else
		buffer_append(&column->values, &narrow, sizeof(narrow));
	column->count++;
}

void arrow_add_string(struct arrow_column *column, const char *string)
{
	if (!column->count)
		buffer_repeat(&column->starts, 0, sizeof(u64));
	if (column->count % CHAR_BIT == 0)
		buffer_char(&column->validity, 0);
	if (string && !column->validity.failed)
		((u8 *)column->validity.data)[column->count / CHAR_BIT] |=
			BIT(column->count % CHAR_BIT);
	buffer_string(&column->values, string ?: "");
	buffer_append(&column->starts, &(u64){ column->values.size }, sizeof(u64));
	column->null_count += !string;
	column->count++;
}

static void release_table(struct arrow_table *table)
{
	if (--table->references)
		return;
	for (struct arrow_column *column = table->columns; column->name; column++) {
		buffer_deinit(&column->validity);
		buffer_deinit(&column->starts);
		buffer_deinit(&column->values);
	}
	table->release_lender(table->lender);
	free(table);
}

static void release_schema(struct ArrowSchema *schema)
{
	for (s64 i = 0; i < schema->n_children; i++) {
		if (schema->children[i]->release)
			schema->children[i]->release(schema->children[i]);
	}
	free(schema->private_data);
	schema->release = NULL;
}

/* False without memory, here and below. A failure leaves its parent fit to be released. */
static bool init_schema(struct ArrowSchema *schema, const char *format, const char *name)
{
	struct schema_parts *parts = calloc(1, sizeof(*parts));

	if (parts)
		*schema = (struct ArrowSchema){ .format = format,
						.name = name,
						.children = parts->pointers,
						.release = release_schema,
						.private_data = parts };
	return parts;
}

static bool add_field(struct ArrowSchema *parent, enum arrow_type type, const char *name)
{
	static const char *const formats[] = { [ARROW_S32] = "i",
					       [ARROW_U32] = "I",
					       [ARROW_U64] = "L",
					       [ARROW_STRING] = "U",
					       [ARROW_U32_LIST] = "+L" };
	struct schema_parts *parts = parent->private_data;
	struct ArrowSchema *field = &parts->children[parent->n_children];

	parts->pointers[parent->n_children++] = field;
	if (!init_schema(field, formats[type], name))
		return false;
	field->flags = ARROW_NULLABLE;
	return true;
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *schema)
{
	const struct stream_state *state = stream->private_data;

	if (!init_schema(schema, "+s", ""))
		return ENOMEM;
	for (const struct arrow_column *column = state->table->columns; column->name; column++) {
		if (!add_field(schema, column->type, column->name) ||
		    (column->type == ARROW_U32_LIST &&
		     !add_field(schema->children[schema->n_children - 1], ARROW_U32, "item"))) {
			release_schema(schema);
			return ENOMEM;
		}
	}
	return 0;
}

static void release_array(struct ArrowArray *array)
{
	struct array_parts *parts = array->private_data;

	for (s64 i = 0; i < array->n_children; i++) {
		if (array->children[i]->release)
			array->children[i]->release(array->children[i]);
	}
	release_table(parts->table);
	free(parts);
	array->release = NULL;
}

/* Its one buffer so far is that of validity, and is absent. */
static bool init_array(struct ArrowArray *array, struct arrow_table *table, size_t length)
{
	struct array_parts *parts = calloc(1, sizeof(*parts));

	if (!parts)
		return false;
	parts->table = table;
	table->references++;
	*array = (struct ArrowArray){ .length = (s64)length,
				      .n_buffers = 1,
				      .buffers = parts->buffers,
				      .children = parts->pointers,
				      .release = release_array,
				      .private_data = parts };
	return true;
}

static struct ArrowArray *add_child(struct ArrowArray *parent, size_t length)
{
	struct array_parts *parts = parent->private_data;
	struct ArrowArray *child = &parts->children[parent->n_children];

	parts->pointers[parent->n_children++] = child;
	return init_array(child, parts->table, length) ? child : NULL;
}

/* An empty column has no memory, but its starts must still hold their end. */
static void add_buffer(struct ArrowArray *array, const void *data)
{
	static const u64 zero;

	array->buffers[array->n_buffers++] = data ?: &zero;
}

static bool add_column(struct ArrowArray *batch, const struct arrow_column *column)
{
	struct ArrowArray *array = add_child(batch, batch->length);

	if (array && column->type == ARROW_U32_LIST) {
		add_buffer(array, column->borrowed_starts);
		array = add_child(array,
				  batch->length ? column->borrowed_starts[batch->length] : 0);
	}
	if (!array)
		return false;
	if (column->type == ARROW_STRING) {
		array->null_count = (s64)column->null_count;
		array->buffers[0] = column->null_count ? column->validity.data : NULL;
		add_buffer(array, column->starts.data);
	}
	add_buffer(array, column->borrowed ?: column->values.data);
	return true;
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *batch)
{
	struct stream_state *state = stream->private_data;

	*batch = (struct ArrowArray){};
	if (state->is_read)
		return 0;
	if (!init_array(batch, state->table, state->table->rows))
		return ENOMEM;
	for (const struct arrow_column *column = state->table->columns; column->name; column++) {
		if (!add_column(batch, column)) {
			release_array(batch);
			return ENOMEM;
		}
	}
	state->is_read = true;
	return 0;
}

static const char *get_last_error(UNUSED struct ArrowArrayStream *stream)
{
	return error_no_memory()->message;
}

static void release_stream(struct ArrowArrayStream *stream)
{
	struct stream_state *state = stream->private_data;

	release_table(state->table);
	free(state);
	stream->release = NULL;
}

struct error *arrow_export(struct arrow_table *table, struct ArrowArrayStream *stream)
{
	bool failed = false;

	table->references = 1;
	for (const struct arrow_column *column = table->columns; column->name; column++)
		failed |= column->validity.failed || column->starts.failed || column->values.failed;

	struct stream_state *state = failed ? NULL : calloc(1, sizeof(*state));

	if (!state) {
		release_table(table);
		return error_no_memory();
	}
	state->table = table;
	*stream = (struct ArrowArrayStream){ get_schema, get_next, get_last_error, release_stream,
					     state };
	return NULL;
}
