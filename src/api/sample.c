#include "api/sample.h"

/* Its frames follow it, then two frames for each branch, the branches, and the payload. */
struct packed_sample {
	struct perfsym_sample sample; /* but for the pointers to its parts */
	struct stack stack;
	const struct event *event;
	size_t payload_size;
};

struct payload_layout {
	size_t count;
	struct trace_field fields[]; /* their names end with a NUL */
};

static size_t padded(size_t size)
{
	return align_up(size, _Alignof(struct packed_sample));
}

static void pack_branches(struct resolver *resolver, const struct item *item,
			  const struct sample *sample, struct buffer *out)
{
	for (size_t i = 0; i < sample->branches.count; i++) {
		struct branch branch = sample_branch(sample, i);
		const struct frame ends[] = {
			resolver_locate_any_mode(resolver, item->scene, sample->mode, branch.from),
			resolver_locate_any_mode(resolver, item->scene, sample->mode, branch.to),
		};

		buffer_append(out, ends, sizeof(ends));
	}
	for (size_t i = 0; i < sample->branches.count; i++) {
		struct branch branch = sample_branch(sample, i);
		struct perfsym_branch packed = {
			.cycles = branch.cycles,
			.flags = branch.predicted * PERFSYM_BRANCH_PREDICTED |
				 branch.mispredicted * PERFSYM_BRANCH_MISPREDICTED |
				 branch.in_transaction * PERFSYM_BRANCH_IN_TRANSACTION |
				 branch.aborted * PERFSYM_BRANCH_ABORTED |
				 branch.not_taken * PERFSYM_BRANCH_NOT_TAKEN,
		};

		buffer_append(out, &packed, sizeof(packed));
	}
}

struct error *api_sample_pack(struct resolver *resolver, const struct item *item,
			      const struct sample *sample, bool with_branches, struct buffer *out)
{
	struct frame leaf = { .address = sample->ip, .mode = sample->mode };
	struct packed_sample packed = {
		.sample = {
			.time = sample->id.time,
			.period = sample->period,
			.event = item->event->name,
			.comm = item->scene->comm,
			.pid = sample->id.pid,
			.tid = sample->id.tid,
			.cpu = (s32)sample->id.cpu,
			.data_address = sample->addr,
			.physical_address = sample->phys_addr,
			.data_source = sample->data_src,
			.weight = sample->weight,
			.weight2 = sample->weight2,
			.weight3 = sample->weight3,
			.branch_count = with_branches ? sample->branches.count : 0,
		},
		.event = item->event,
		.payload_size = item->event->attr.type == EVENT_TRACEPOINT ? sample->raw.size : 0,
	};

	TRY(resolver_stack(resolver, item, sample, (struct stack_request){ .max_frames = SIZE_MAX },
			   &packed.stack));
	if (!packed.stack.count) {
		leaf.location = resolver_locate_sample(resolver, item, sample);
		packed.stack.frames = &leaf;
		packed.stack.count = 1;
	}
	buffer_append(out, &packed, sizeof(packed));
	buffer_append(out, packed.stack.frames, packed.stack.count * sizeof(struct frame));
	if (with_branches)
		pack_branches(resolver, item, sample, out);
	buffer_append(out, sample->raw.data, packed.payload_size);
	buffer_repeat(out, 0, padded(out->size) - out->size);
	return resolver_check(resolver) ?: buffer_check(out);
}

static struct error *publish_branches(struct api_sample *sample, const struct frame *ends,
				      struct perfsym_branch *branches)
{
	size_t count = sample->published.branch_count;

	sample->branch_pointers.count = 0;
	TRY(api_stack_fill(&sample->branch_ends,
			   (struct stack){ .frames = ends, .count = 2 * count }, sample->options));
	vector_for_each(frame, &sample->branch_ends.frames) {
		if (frame->inlined)
			continue;
		if (!branches->from) {
			branches->from = frame;
			continue;
		}
		branches->to = frame;
		TRY_ALLOC(vector_push(&sample->branch_pointers, branches));
		branches++;
	}
	sample->published.branches = sample->branch_pointers.items;
	return NULL;
}

static struct error *parse_layout(struct arena *arena, const struct trace_format *format,
				  void **result)
{
	struct text lines = text_from_file(format->text);
	struct trace_field field;
	size_t count = 0;

	for (struct text rest = lines; trace_format_next_field(&rest, &field);)
		count++;

	struct payload_layout *layout = arena_alloc(arena, sizeof(*layout) + count * sizeof(field));

	TRY_ALLOC(layout);
	for (layout->count = 0; trace_format_next_field(&lines, &field);) {
		const char *name = arena_copy(arena, field.name.at, text_length(field.name));

		TRY_ALLOC(name);
		field.name = text_from_string(name);
		layout->fields[layout->count++] = field;
	}
	*result = layout;
	return NULL;
}

/* False if the payload does not hold the field. */
static bool read_field(const struct trace_field *field, struct bytes payload, bool swap,
		       struct perfsym_field *out)
{
	struct bytes contents;

	if (!trace_field_contents(field, payload, swap, &contents))
		return false;
	*out = (struct perfsym_field){ .name = field->name.at };
	if (field->kind == TRACE_FIELD_NUMBER) {
		out->type = field->is_signed ? PERFSYM_FIELD_SIGNED : PERFSYM_FIELD_UNSIGNED;
		out->number = trace_field_number(field, contents, swap);
	} else {
		out->type = field->kind == TRACE_FIELD_STRING ? PERFSYM_FIELD_STRING :
								PERFSYM_FIELD_BYTES;
		out->data = contents.data;
		out->size = contents.size;
	}
	return true;
}

static struct error *publish_fields(struct api_sample *sample, const struct trace_format *format,
				    struct bytes payload)
{
	struct table_slot *slot = table_insert(&sample->layouts, format->id);
	bool swap = sample->tracing.big_endian != HOST_BIG_ENDIAN;
	struct perfsym_field out;

	TRY_ALLOC(slot);
	if (!slot->pointer)
		TRY(parse_layout(&sample->arena, format, &slot->pointer));

	const struct payload_layout *layout = slot->pointer;

	sample->fields.count = sample->field_pointers.count = 0;
	for (size_t i = 0; i < layout->count; i++) {
		if (read_field(&layout->fields[i], payload, swap, &out))
			TRY_ALLOC(vector_push(&sample->fields, out));
	}
	vector_for_each(field, &sample->fields)
		TRY_ALLOC(vector_push(&sample->field_pointers, field));
	sample->published.fields = sample->field_pointers.items;
	sample->published.field_count = sample->field_pointers.count;
	return NULL;
}

struct error *api_sample_publish(struct api_sample *sample, struct buffer *buffer, size_t *position)
{
	struct packed_sample *packed = (void *)(buffer->data + *position);
	struct frame *frames = (void *)(packed + 1), *ends = frames + packed->stack.count;
	struct perfsym_branch *branches = (void *)(ends + 2 * packed->sample.branch_count);
	struct bytes payload = { (void *)(branches + packed->sample.branch_count),
				 packed->payload_size };
	const struct trace_format *format =
		payload.size ? tracing_data_find(&sample->tracing, packed->event) : NULL;

	*position = padded(payload.data + payload.size - (u8 *)buffer->data);
	packed->stack.frames = frames;
	sample->published = packed->sample;
	sample->published.stack = &sample->stack.published;
	TRY(api_stack_fill(&sample->stack, packed->stack, sample->options));
	if (packed->sample.branch_count)
		TRY(publish_branches(sample, ends, branches));
	return format ? publish_fields(sample, format, payload) : NULL;
}

void api_sample_deinit(struct api_sample *sample)
{
	tracing_data_deinit(&sample->tracing);
	api_stack_deinit(&sample->stack);
	api_stack_deinit(&sample->branch_ends);
	vector_deinit(&sample->fields);
	vector_deinit(&sample->field_pointers);
	vector_deinit(&sample->branch_pointers);
	table_deinit(&sample->layouts);
	arena_deinit(&sample->arena);
}
