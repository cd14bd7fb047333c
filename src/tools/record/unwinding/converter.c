#include "tools/record/unwinding/converter.h"

#include "formats/perfdata/recompose.h"
#include "pipeline/unwinding/marks.h"
#include "pipeline/unwinding/samples.h"
#include "tools/record/live_session.h"
#include "tools/record/unwinding/live_code.h"

struct converting_worker {
	struct converter *converter;
	struct unwinder *unwinder;
	struct joiner joiner;
	struct live_code code;
	VECTOR(u64) addresses;
	u64 ends[STACK_END_COUNT];
};

static struct error *worker_init(struct view *view, void *state, UNUSED struct resolver *resolver)
{
	struct converting_worker *worker = state;

	worker->converter = container_of(view, struct converter, view);
	return unwinder_create(&worker->unwinder);
}

static struct error *worker_merge(struct view *view, void *state)
{
	const struct converting_worker *worker = state;

	for (size_t end = 0; end < STACK_END_COUNT; end++)
		container_of(view, struct converter, view)->ends[end] += worker->ends[end];
	return NULL;
}

static void worker_deinit(void *state)
{
	struct converting_worker *worker = state;

	unwinder_destroy(worker->unwinder);
	joiner_deinit(&worker->joiner);
	vector_deinit(&worker->addresses);
}

static struct error *unwind_held(struct converting_worker *worker, const struct item *item,
				 const struct sample *sample, struct held_stack *held,
				 struct unwinding_outcome *outcome)
{
	struct converter *converter = worker->converter;
	size_t room = plain_chain_room(&item->record, sample);
	struct unwound_stack *stack = &outcome->stack;
	struct thread_snapshot thread;

	if (!sample_snapshot(converter->arch, item->scene, sample, &thread))
		return NULL;
	thread.registers.known &= held->known_registers;
	thread.stack.copy = held->copy->bytes;
	thread.stack.is_full = held->is_full;
	live_code_attach(&worker->code, worker->unwinder, sample->id.pid, sample->id.time, &thread);
	TRY(unwind(worker->unwinder, &thread, room, stack));
	/* Within a command's first execve, the registers are still those of our own fork. */
	if (stack->count == 1 && sample->mode == CPU_MODE_KERNEL &&
	    !scene_find(item->scene, CPU_MODE_USER, stack->frames->address))
		*stack = (struct unwound_stack){};
	outcome->copy_was_short = stack->missed > stack_reading_range(held->copy).end;
	if (!outcome->copy_was_short)
		return NULL;
	if (held->is_shortened) {
		stack->end = STACK_SHORTENED;
	} else if (converter->reader) {
		TRY(join_stack(&worker->joiner, worker->unwinder, &thread,
			       stack_reader_await(converter->reader, &held->request), room, stack,
			       &outcome->findings));
		outcome->is_joined = !stack->missed;
	}
	return NULL;
}

static struct error *write_plain(struct converting_worker *worker, const struct event *written,
				 const struct record *record, const struct sample *sample,
				 const struct unwinding_outcome *outcome, struct buffer *out)
{
	const struct unwound_stack *stack = &outcome->stack;
	/* A thread of the kernel's has no user part, and so nothing that could be missing. */
	enum stack_end end = stack->count ? stack->end : STACK_NOT_UNWOUND;

	TRY_ALLOC(vector_reserve(&worker->addresses, stack->count));
	for (size_t i = 0; i < stack->count; i++)
		worker->addresses.items[i] = stack->frames[i].address - stack->frames[i].is_return;
	worker->ends[end]++;

	struct composer composer = { .out = *out };
	struct plain_chain chain = {
		.addresses = worker->addresses.items,
		.count = stack->count,
		.misc = chain_marks_encode((struct chain_marks){ end, outcome->is_joined }),
		.keeps_registers = event_has(written, SAMPLE_REGS_USER),
	};

	recompose_with_chain(&composer, record, sample, &chain);
	*out = composer.out;
	return composer_check(&composer);
}

static struct error *pass_on(UNUSED void *worker, const struct item *item, struct buffer *out)
{
	if (!live_session_added(&item->record))
		buffer_append(out, item->record.data, item->record.size);
	return NULL;
}

static struct error *convert(void *state, const struct item *item, const struct sample *sample,
			     struct buffer *out)
{
	struct converting_worker *worker = state;
	struct converter *converter = worker->converter;
	struct cursor ticket = cursor_over(sample->user_stack, false);
	const struct record *record = &item->record;
	const struct event *written = events_of_record(
		converter->written, record->type, (struct bytes){ record->data, record->size });
	struct unwinding_outcome outcome = {};

	if (!event_was_unwound(written))
		return pass_on(worker, item, out);

	struct held_stack *held = held_stacks_take(converter->stacks, cursor_u64(&ticket));
	struct error *error = held ? unwind_held(worker, item, sample, held, &outcome) : NULL;

	if (held && converter->reader)
		stack_reader_release(converter->reader, &held->request, error ? NULL : &outcome);
	held_stack_destroy(converter->stacks, held);
	return error ?: write_plain(worker, written, record, sample, &outcome, out);
}

static struct error *emit(struct view *view, struct bytes output)
{
	struct converter *converter = container_of(view, struct converter, view);

	pthread_mutex_lock(&converter->lock);
	buffer_append(&converter->converted, output.data, output.size);
	pthread_mutex_unlock(&converter->lock);
	return NULL;
}

void converter_init(struct converter *converter)
{
	converter->view = (struct view){ .wants_all_records = true,
					 .whole_samples = true,
					 .quiet = true,
					 .needs_no_names = true,
					 .worker_size = sizeof(struct converting_worker),
					 .worker_init = worker_init,
					 .sample = convert,
					 .record = pass_on,
					 .emit = emit,
					 .worker_merge = worker_merge,
					 .worker_deinit = worker_deinit };
}

void converter_deinit(struct converter *converter)
{
	buffer_deinit(&converter->converted);
}

void converter_take(struct converter *converter, struct buffer *records)
{
	struct buffer empty = *records;

	pthread_mutex_lock(&converter->lock);
	*records = converter->converted;
	converter->converted = empty;
	pthread_mutex_unlock(&converter->lock);
}
