/* The capture's work on the main thread, which sees every sample and so must be quick. */
#include <sys/mman.h>

#include "tools/record/capture/state.h"

void batch_destroy(struct batch *batch)
{
	if (!batch)
		return;
	vector_deinit(&batch->changes);
	vector_deinit(&batch->hits);
	arena_deinit(&batch->arena);
	free(batch);
}

static struct batch *current_batch(struct capture *capture)
{
	if (!capture->batch)
		capture->batch = calloc(1, sizeof(*capture->batch));
	return capture->batch;
}

static struct error *add_change(struct capture *capture, struct change change)
{
	struct batch *batch = current_batch(capture);

	TRY_ALLOC(batch);
	change.order = batch->changes.count;
	change.file_number = capture->file_number;
	if (change.mapping.path)
		TRY_ALLOC(change.mapping.path = arena_string(&batch->arena, change.mapping.path));
	TRY_ALLOC(vector_push(&batch->changes, change));
	return NULL;
}

struct error *capture_note_mapping(struct capture *capture, enum cpu_mode mode,
				   const struct mmap_record *mapping,
				   const struct record_origin *origin)
{
	if (!(mapping->protection & PROT_EXEC))
		return NULL;
	return add_change(capture, (struct change){ .kind = CHANGE_MAP,
						    .mode = mode,
						    .mapping = *mapping,
						    .noted = host_clock(CLOCK_REALTIME),
						    .origin = *origin });
}

static struct error *note_task(struct capture *capture, const struct record *record)
{
	struct task_record task;

	TRY(task_record_parse(record, &task));
	if (task.pid != task.tid)
		return NULL;
	return add_change(capture,
			  (struct change){
				  .kind = record->type == RECORD_FORK ? CHANGE_FORK : CHANGE_EXIT,
				  .mapping.pid = task.pid,
				  .parent_pid = task.parent_pid,
				  .origin.id.time = record->time,
			  });
}

static struct error *note_exec(struct capture *capture, const struct record *record)
{
	struct comm_record comm;

	TRY(comm_record_parse(record, &comm));
	return add_change(capture, (struct change){ .kind = CHANGE_EXEC,
						    .mapping.pid = comm.pid,
						    .origin.id.time = record->time });
}

/* The hits of one sample. */
struct hitter {
	struct capture *capture;
	struct record_origin origin;
	bool out_of_memory;
};

static void add_hit(struct hitter *hitter, struct page_hit hit)
{
	u64 key = hash_u64((hit.page | hit.whole_process) ^ hash_u64(hit.pid));
	u64 *recent = &hitter->capture->recent_hits[key % RECENT_HITS];

	if (likely(*recent == key))
		return;
	*recent = key;

	struct batch *batch = current_batch(hitter->capture);

	if (!batch || !vector_push(&batch->hits, hit)) {
		hitter->out_of_memory = true;
		return;
	}

	struct record_origin *first = &batch->first_kernel_hit;

	if (hit.pid == KERNEL_PID && (!first->attr || hitter->origin.id.time < first->id.time))
		*first = hitter->origin;
}

static void hit_address(struct hitter *hitter, bool in_kernel, u64 address)
{
	const struct mmap_record *text = &hitter->capture->kernel;
	u64 page = address & ~(u64)(HIT_PAGE_SIZE - 1);

	if (!in_kernel)
		add_hit(hitter, (struct page_hit){ .pid = hitter->origin.id.pid, .page = page });
	else if (text->length && address - text->start >= text->length)
		add_hit(hitter, (struct page_hit){ .pid = KERNEL_PID, .page = page });
}

static void hit_chain(struct hitter *hitter, const struct words *chain, u64 context)
{
	u64 previous = 0;

	for (size_t i = 0; i < chain->count; i++) {
		u64 address = words_at(chain, i);

		if (address >= CONTEXT_FIRST)
			context = address;
		else if ((address ^ previous) >= HIT_PAGE_SIZE &&
			 (context == CONTEXT_USER || context == CONTEXT_KERNEL))
			hit_address(hitter, context == CONTEXT_KERNEL, address);
		previous = address;
	}
}

static struct error *note_sample(struct capture *capture, const struct record *record)
{
	struct sample sample;

	if (!sample_parse(record, &sample))
		return NULL;

	struct hitter hitter = { capture, { &record->event->attr, sample.id }, false };

	if (sample.mode == CPU_MODE_USER || sample.mode == CPU_MODE_KERNEL)
		hit_address(&hitter, sample.mode == CPU_MODE_KERNEL, sample.ip);
	hit_chain(&hitter, &sample.callchain, CONTEXT_USER);
	for (size_t i = 0; i < sample.branches.count; i++) {
		struct branch branch = sample_branch(&sample, i);

		hit_address(&hitter, (s64)branch.from < 0, branch.from);
		hit_address(&hitter, (s64)branch.to < 0, branch.to);
	}
	if (sample.user_stack.size)
		add_hit(&hitter, (struct page_hit){ .pid = sample.id.pid, .whole_process = true });
	return hitter.out_of_memory ? error_no_memory() : NULL;
}

static struct error *note_deferred_chain(struct capture *capture, const struct record *record)
{
	struct hitter hitter = { .capture = capture, .origin.attr = &record->event->attr };
	struct cursor body = record_body(record);
	struct words chain = {};

	cursor_skip(&body, sizeof(u64)); /* the cookie */
	chain.count = cursor_u64(&body);
	chain.data = cursor_take_array(&body, chain.count, sizeof(u64));
	sample_id_parse(record, &hitter.origin.id);
	if (chain.data)
		hit_chain(&hitter, &chain, CONTEXT_USER);
	return hitter.out_of_memory ? error_no_memory() : NULL;
}

struct error *capture_note_record(struct capture *capture, const struct record *record)
{
	switch (record->type) {
	case RECORD_SAMPLE:
		return note_sample(capture, record);
	case RECORD_CALLCHAIN_DEFERRED:
		return note_deferred_chain(capture, record);
	case RECORD_FORK:
	case RECORD_EXIT:
		return note_task(capture, record);
	case RECORD_COMM:
		return record->misc & MISC_COMM_EXEC ? note_exec(capture, record) : NULL;
	default:
		return NULL;
	}
}

void capture_submit(struct capture *capture)
{
	bool has_work = capture->batch;

	/* An empty batch after the last real one lets the watcher retire what has ended. */
	if (!has_work && !(capture->had_work && current_batch(capture)))
		return;
	capture->had_work = has_work;
	if (capture->batch->hits.count)
		memset(capture->recent_hits, 0, sizeof(capture->recent_hits));
	capture->batch->file_number = capture->file_number;
	capture->outstanding++;
	job_queue_submit(&capture->watcher_thread, watcher_take_batch, capture->watcher,
			 TAKE(capture->batch));
}
