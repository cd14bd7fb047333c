#include "api/tables.h"

#include "base/local_id.h"

/* The next column. */
static struct arrow_column *add(struct arrow_table *table, const char *name, enum arrow_type type)
{
	struct arrow_column *column = table->columns;

	while (column->name)
		column++;
	*column = (struct arrow_column){ .name = name, .type = type };
	return column;
}

static void add_row_numbers(struct arrow_table *table, const char *name)
{
	struct arrow_column *column = add(table, name, ARROW_U32);

	for (size_t row = 0; row < table->rows; row++)
		arrow_add_number(column, row);
}

static void fill_stacks(const struct profile *profile, struct arrow_table *table)
{
	const struct profile_stacks *stacks = &profile->stacks;

	table->rows = stacks->count;
	add_row_numbers(table, "stack");
	add(table, "label", ARROW_U32)->borrowed = stacks->labels;
	add(table, "leaf", ARROW_U32)->borrowed = stacks->leaf;
	add(table, "samples", ARROW_U64)->borrowed = stacks->values[PROFILE_SAMPLES];
	add(table, "period", ARROW_U64)->borrowed = stacks->values[PROFILE_PERIOD];
	add(table, "on_cpu", ARROW_U64)->borrowed = stacks->values[PROFILE_ON_CPU];
	add(table, "off_cpu", ARROW_U64)->borrowed = stacks->values[PROFILE_OFF_CPU];

	struct arrow_column *locations = add(table, "locations", ARROW_U32_LIST);

	locations->borrowed = stacks->locations;
	locations->borrowed_starts = stacks->starts;
}

static void fill_samples(const struct profile *profile, struct arrow_table *table)
{
	table->rows = profile->samples.count;
	add(table, "time", ARROW_U64)->borrowed = profile->samples.time;
	add(table, "period", ARROW_U64)->borrowed = profile->samples.period;
	add(table, "stack", ARROW_U32)->borrowed = profile->samples.stack;
}

static void fill_labels(const struct profile *profile, struct arrow_table *table)
{
	table->rows = profile->labels.count;
	add_row_numbers(table, "label");

	struct arrow_column *recording = add(table, "recording", ARROW_STRING);
	struct arrow_column *event = add(table, "event", ARROW_STRING);
	struct arrow_column *comm = add(table, "comm", ARROW_STRING);
	struct arrow_column *pid = add(table, "pid", ARROW_S32);
	struct arrow_column *tid = add(table, "tid", ARROW_S32);

	vector_for_each(labels, &profile->labels) {
		const struct profile_thread *thread = &profile->threads.items[labels->thread];

		arrow_add_string(recording, profile->inputs.items[labels->input].path);
		arrow_add_string(event, profile->events.items[labels->event].name);
		arrow_add_string(comm, thread->comm);
		arrow_add_number(pid, thread->pid);
		arrow_add_number(tid, thread->tid);
	}
}

static void fill_locations(const struct profile *profile, struct arrow_table *table)
{
	table->rows = profile->locations.count;
	add_row_numbers(table, "location");

	struct arrow_column *function = add(table, "function", ARROW_STRING);
	struct arrow_column *reason = add(table, "reason", ARROW_STRING);
	struct arrow_column *object = add(table, "object", ARROW_STRING);
	struct arrow_column *build_id = add(table, "build_id", ARROW_STRING);
	struct arrow_column *address = add(table, "address", ARROW_U64);
	struct arrow_column *offset = add(table, "object_offset", ARROW_U64);

	vector_for_each(location, &profile->locations) {
		const struct profile_mapping *mapping = location_mapping(profile, location);
		char id[BUILD_ID_TEXT_SIZE] = "";

		if (mapping && local_id_kind(&mapping->build_id) == LOCAL_ID_NONE)
			build_id_format(&mapping->build_id, id);
		arrow_add_string(function,
				 frame_function(profile, location_outer_frame(location))->name);
		arrow_add_string(reason,
				 location->reason ? unknown_describe(location->reason)->key : NULL);
		arrow_add_string(object, mapping ? mapping->path : NULL);
		arrow_add_string(build_id, *id ? id : NULL);
		arrow_add_number(address, location->address);
		arrow_add_number(offset, location->offset);
	}
}

static void fill_frames(const struct profile *profile, struct arrow_table *table)
{
	struct arrow_column *location = add(table, "location", ARROW_U32);
	struct arrow_column *depth = add(table, "depth", ARROW_U32);
	struct arrow_column *name = add(table, "function", ARROW_STRING);
	struct arrow_column *kind = add(table, "kind", ARROW_STRING);
	struct arrow_column *file = add(table, "file", ARROW_STRING);
	struct arrow_column *line = add(table, "line", ARROW_U32);

	table->rows = profile->frames.count;
	for (u32 frame = 0; frame < table->rows; frame++) {
		const struct profile_function *function = frame_function(profile, frame);

		arrow_add_number(location, profile->frames.items[frame].location);
		arrow_add_number(depth, frame - frame_location(profile, frame)->first_frame);
		arrow_add_string(name, function->name);
		arrow_add_string(kind, function_kind_name(function->kind));
		arrow_add_string(file, function->file);
		arrow_add_number(line, profile->frames.items[frame].line);
	}
}

table_filler *table_filler_find(const char *name)
{
	static const struct {
		const char *name;
		table_filler *fill;
	} tables[] = { { "stacks", fill_stacks },
		       { "labels", fill_labels },
		       { "locations", fill_locations },
		       { "frames", fill_frames },
		       { "samples", fill_samples } };

	for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
		if (strcmp(tables[i].name, name) == 0)
			return tables[i].fill;
	}
	return NULL;
}
