#include "views/export/firefox_track.h"

#include "profile/prefix_tree.h"

#define MILLISECOND_DECIMALS 6
#define RESOURCE_LIBRARY "1"

/* Numbers u64 keys in order of arrival. */
struct numbering {
	struct table by_key;
	VECTOR(u64) keys;
};

struct frame_row {
	u32 location, depth;
	enum function_kind category; /* an inlined function has that of the code that holds it */
};

struct track_step {
	u32 location, node;
};

struct tables {
	const struct profile *profile;
	struct firefox_scratch scratch;
	struct prefix_tree stacks;	/* labelled by frame */
	VECTOR(struct track_step) path; /* of the last stack added, from the root */
	VECTOR(struct frame_row) frames;
	struct numbering functions; /* function and mapping */
	struct numbering resources; /* mapping */
	struct numbering strings;   /* pointer */
	bool out_of_memory;
};

static void tables_deinit(struct tables *tables)
{
	struct numbering *all[] = { &tables->functions, &tables->resources, &tables->strings };

	for (size_t i = 0; i < ARRAY_SIZE(all); i++) {
		table_deinit(&all[i]->by_key);
		vector_deinit(&all[i]->keys);
	}
	prefix_tree_deinit(&tables->stacks);
	vector_for_each(frame, &tables->frames)
		tables->scratch.first_frame_by_location[frame->location] = 0;
	vector_deinit(&tables->frames);
	vector_deinit(&tables->path);
}

static u32 number_of(struct tables *tables, struct numbering *numbering, u64 key)
{
	struct table_slot *slot = table_insert(&numbering->by_key, key);

	if (slot && !slot->number && vector_push(&numbering->keys, key))
		slot->number = numbering->keys.count;
	tables->out_of_memory |= !slot || !slot->number;
	return slot && slot->number ? slot->number - 1 : 0;
}

static u64 pair(u32 high, u32 low)
{
	return (u64)high << 32 | low;
}

static const struct profile_location *location_of(const struct tables *tables,
						  struct frame_row frame)
{
	return &tables->profile->locations.items[frame.location];
}

static struct profile_frame line_of(const struct tables *tables, struct frame_row frame)
{
	return tables->profile->frames.items[location_of(tables, frame)->first_frame + frame.depth];
}

static struct error *add_frames(struct tables *tables, u32 number)
{
	const struct profile_location *location = &tables->profile->locations.items[number];
	u32 depth = location->frame_count;
	enum function_kind kind =
		frame_function(tables->profile, location_outer_frame(location))->kind;

	while (depth--)
		TRY_ALLOC(vector_push(&tables->frames, (struct frame_row){ number, depth, kind }));
	return NULL;
}

static struct error *descend(struct tables *tables, u32 location, u32 *node)
{
	u32 *first = &tables->scratch.first_frame_by_location[location];

	if (!*first) {
		*first = tables->frames.count + 1;
		TRY(add_frames(tables, location));
	}
	for (u32 frame = *first - 1;; frame++) {
		TRY(prefix_tree_descend(&tables->stacks, frame, node));
		if (!tables->frames.items[frame].depth)
			return NULL;
	}
}

/* A thread's next stack mostly begins like its last. */
static struct error *add_stack(struct tables *tables, u32 stack, u32 *leaf)
{
	size_t count = stack_depth(tables->profile, stack);
	const u32 *outermost = &stack_locations(tables->profile, stack)[count - 1];
	size_t depth = 0, most = MIN(tables->path.count, count);

	while (depth < most && tables->path.items[depth].location == *(outermost - depth))
		depth++;
	tables->path.count = depth;
	*leaf = depth ? tables->path.items[depth - 1].node : 0;
	for (; depth < count; depth++) {
		u32 location = *(outermost - depth);

		TRY(descend(tables, location, leaf));
		TRY_ALLOC(vector_push(&tables->path, (struct track_step){ location, *leaf }));
	}
	return NULL;
}

static struct error *add_stacks(struct tables *tables, const struct firefox_track *track)
{
	vector_for_each(sample, &track->samples) {
		u32 stack = sample->stack, *leaf = &tables->scratch.leaf_by_stack[stack];

		if (!*leaf)
			TRY(add_stack(tables, stack, leaf));
	}
	return NULL;
}

/* Runs the statement for each `row` of the column. */
#define COLUMN(json, name, count, statement)               \
	do {                                               \
		json_open(json, name, '[');                \
		for (size_t row = 0; row < (count); row++) \
			(statement);                       \
		json_close(json, ']');                     \
	} while (0)

static void constant_column(struct json *json, const char *name, size_t count, const char *literal)
{
	COLUMN(json, name, count, json_literal(json, NULL, literal));
}

static void open_table(struct json *json, const char *name, size_t count)
{
	json_open(json, name, '{');
	json_unsigned(json, "length", count);
}

static void write_if(struct json *json, bool present, u64 value, const char *otherwise)
{
	if (present)
		json_unsigned(json, NULL, value);
	else
		json_literal(json, NULL, otherwise);
}

static void write_string_number(struct tables *tables, struct json *json, const char *text)
{
	write_if(json, text, text ? number_of(tables, &tables->strings, (uintptr_t)text) : 0,
		 "null");
}

static void write_samples(const struct tables *tables, const struct firefox_track *track,
			  struct json *json)
{
	const u32 *leaves = tables->scratch.leaf_by_stack;
	const struct track_sample *samples = track->samples.items;
	size_t count = track->samples.count;

	open_table(json, "samples", count);
	/* Their table has no root. */
	COLUMN(json, "stack", count, json_unsigned(json, NULL, leaves[samples[row].stack] - 1));
	COLUMN(json, "time", count,
	       json_fixed(json, NULL, samples[row].time, MILLISECOND_DECIMALS));
	if (samples->duration)
		COLUMN(json, "weight", count,
		       json_fixed(json, NULL, samples[row].duration, MILLISECOND_DECIMALS));
	else
		json_literal(json, "weight", "null");
	json_string(json, "weightType", samples->duration ? "tracing-ms" : "samples");
	json_close(json, '}');
}

static void write_stacks(const struct tables *tables, struct json *json)
{
	const struct prefix_node *nodes = tables->stacks.nodes.items + 1;
	size_t count = tables->stacks.nodes.count - 1;

	open_table(json, "stackTable", count);
	COLUMN(json, "prefix", count,
	       write_if(json, nodes[row].parent, nodes[row].parent - 1, "null"));
	COLUMN(json, "frame", count, json_unsigned(json, NULL, nodes[row].label));
	COLUMN(json, "category", count,
	       json_unsigned(json, NULL, tables->frames.items[nodes[row].label].category));
	constant_column(json, "subcategory", count, "0");
	json_close(json, '}');
}

/* They keep 32 bits, counted from the library's base. */
static void write_address(const struct tables *tables, struct frame_row frame, struct json *json)
{
	const struct profile_location *location = location_of(tables, frame);

	write_if(json, location->mapping != PROFILE_NONE && location->object_address <= INT32_MAX,
		 location->object_address, "-1");
}

static void write_frames(struct tables *tables, struct json *json)
{
	const struct frame_row *frames = tables->frames.items;
	size_t count = tables->frames.count;

	open_table(json, "frameTable", count);
	COLUMN(json, "address", count, write_address(tables, frames[row], json));
	COLUMN(json, "inlineDepth", count,
	       json_unsigned(json, NULL,
			     location_of(tables, frames[row])->frame_count - 1 -
				     frames[row].depth));
	COLUMN(json, "category", count, json_unsigned(json, NULL, frames[row].category));
	COLUMN(json, "func", count,
	       json_unsigned(json, NULL,
			     number_of(tables, &tables->functions,
				       pair(line_of(tables, frames[row]).function,
					    location_of(tables, frames[row])->mapping))));
	COLUMN(json, "line", count,
	       write_if(json, line_of(tables, frames[row]).line, line_of(tables, frames[row]).line,
			"null"));
	constant_column(json, "subcategory", count, "0");
	constant_column(json, "nativeSymbol", count, "null");
	constant_column(json, "innerWindowID", count, "null");
	constant_column(json, "implementation", count, "null");
	constant_column(json, "column", count, "null");
	json_close(json, '}');
}

static void write_resource_number(struct tables *tables, u32 mapping, struct json *json)
{
	bool mapped = mapping != PROFILE_NONE;

	write_if(json, mapped, mapped ? number_of(tables, &tables->resources, mapping) : 0, "-1");
}

static void write_functions(struct tables *tables, struct json *json)
{
	const struct profile_function *functions = tables->profile->functions.items;
	const u64 *keys = tables->functions.keys.items;
	size_t count = tables->functions.keys.count;

	open_table(json, "funcTable", count);
	COLUMN(json, "name", count,
	       write_string_number(tables, json, functions[keys[row] >> 32].name));
	COLUMN(json, "fileName", count,
	       write_string_number(tables, json, functions[keys[row] >> 32].file));
	COLUMN(json, "resource", count, write_resource_number(tables, keys[row], json));
	constant_column(json, "isJS", count, "false");
	constant_column(json, "relevantForJS", count, "false");
	constant_column(json, "lineNumber", count, "null");
	constant_column(json, "columnNumber", count, "null");
	json_close(json, '}');
}

static void write_resources(struct tables *tables, struct json *json)
{
	const u64 *mappings = tables->resources.keys.items;
	size_t count = tables->resources.keys.count;

	open_table(json, "resourceTable", count);
	COLUMN(json, "lib", count, json_unsigned(json, NULL, mappings[row]));
	COLUMN(json, "name", count,
	       write_string_number(tables, json,
				   tables->profile->mappings.items[mappings[row]].name));
	constant_column(json, "host", count, "null");
	constant_column(json, "type", count, RESOURCE_LIBRARY);
	json_close(json, '}');
}

static struct error *write_identity(const struct firefox_track *track,
				    const struct profile *profile, struct json *json)
{
	const struct profile_thread *thread = &profile->threads.items[track->thread];
	CLEANUP(buffer_deinit) struct buffer text = {};

	buffer_string(&text, thread->comm);
	if (profile->events.count > 1)
		buffer_printf(&text, " (%s)", profile->events.items[track->event].name);
	json_string(json, "name", buffer_terminate(&text));
	json_string(json, "processName", thread->process_comm ?: thread->comm);
	json_string(json, "processType", "default");
	json_bool(json, "isMainThread", thread->pid == thread->tid && !track->repeat);

	text.size = 0;
	buffer_signed(&text, thread->pid, 0);
	json_string(json, "pid", buffer_terminate(&text));
	text.size = 0;
	buffer_printf(&text, track->repeat ? "%" PRId32 ".%" PRIu32 : "%" PRId32, thread->tid,
		      track->repeat);
	json_string(json, "tid", buffer_terminate(&text));

	json_fixed(json, "registerTime", track->samples.items[0].time, MILLISECOND_DECIMALS);
	json_literal(json, "unregisterTime", "null");
	json_unsigned(json, "processStartupTime", 0);
	json_literal(json, "processShutdownTime", "null");
	json_literal(json, "pausedRanges", "[]");
	return buffer_check(&text);
}

struct error *firefox_track_write(const struct firefox_track *track, const struct profile *profile,
				  struct firefox_scratch scratch, struct json *json)
{
	CLEANUP(tables_deinit) struct tables tables = { .profile = profile, .scratch = scratch };

	TRY(add_stacks(&tables, track));
	json_open(json, NULL, '{');
	TRY(write_identity(track, profile, json));
	/* Each table numbers the rows of the next. */
	write_samples(&tables, track, json);
	write_stacks(&tables, json);
	write_frames(&tables, json);
	write_functions(&tables, json);
	write_resources(&tables, json);
	COLUMN(json, "stringArray", tables.strings.keys.count,
	       json_string(json, NULL, (const char *)(uintptr_t)tables.strings.keys.items[row]));
	json_literal(
		json, "markers",
		"{\"length\":0,\"category\":[],\"data\":[],\"endTime\":[],\"name\":[],\"phase\":[],\"startTime\":[]}");
	json_literal(
		json, "nativeSymbols",
		"{\"length\":0,\"address\":[],\"functionSize\":[],\"libIndex\":[],\"name\":[]}");
	json_close(json, '}');
	TRY_ALLOC(!tables.out_of_memory);
	return NULL;
}
