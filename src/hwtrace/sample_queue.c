#include "hwtrace/sample_queue.h"

#include <endian.h>

#include "formats/perfdata/branch_entry.h"
#include "hwtrace/request.h"

#define CHUNK_SIZE (256 * KIB)

#define ERROR_TYPE_INSTRUCTION_TRACE 1
#define ERROR_FORMAT_WITH_TIME 1

/* Writes into room that is known to be enough. */
struct pen {
	u8 *at;
	bool swap;
};

static void put_bytes(struct pen *pen, const void *data, size_t size)
{
	memcpy(pen->at, data, size);
	pen->at += size;
}

static void put_u16(struct pen *pen, u16 value)
{
	value = load_u16(&value, pen->swap);
	put_bytes(pen, &value, sizeof(value));
}

static void put_u32(struct pen *pen, u32 value)
{
	value = load_u32(&value, pen->swap);
	put_bytes(pen, &value, sizeof(value));
}

static void put_u64(struct pen *pen, u64 value)
{
	value = load_u64(&value, pen->swap);
	put_bytes(pen, &value, sizeof(value));
}

static void release_spent(struct sample_queue *queue)
{
	vector_for_each(chunk, &queue->spent)
		chunk_release(*chunk);
	queue->spent.count = 0;
}

static struct error *begin_record(struct sample_queue *queue, struct pen *pen)
{
	if (queue->given == queue->records.count) {
		queue->given = queue->records.count = 0;
		release_spent(queue);
	}
	if (queue->chunk && CHUNK_SIZE - queue->chunk_used < RECORD_MAX_SIZE) {
		TRY_ALLOC(vector_push(&queue->spent, queue->chunk));
		queue->chunk = NULL;
	}
	if (!queue->chunk) {
		TRY_ALLOC(queue->chunk = chunk_create(CHUNK_SIZE));
		queue->chunk_used = 0;
	}
	*pen = (struct pen){ queue->chunk->data + queue->chunk_used + RECORD_HEADER_SIZE,
			     queue->swap };
	return NULL;
}

static struct error *end_record(struct sample_queue *queue, const u8 *end, struct record record)
{
	struct pen header = { queue->chunk->data + queue->chunk_used, queue->swap };

	record.data = header.at;
	record.size = end - header.at;
	record.chunk = queue->chunk;
	record.swap = queue->swap;
	put_u32(&header, record.type);
	put_u16(&header, record.misc);
	put_u16(&header, record.size);
	queue->chunk_used += record.size;
	TRY_ALLOC(vector_push(&queue->records, record));
	return NULL;
}

static u64 context_marker(enum cpu_mode mode)
{
	static const u64 markers[CPU_MODE_COUNT] = {
		[CPU_MODE_UNKNOWN] = CONTEXT_USER,
		[CPU_MODE_KERNEL] = CONTEXT_KERNEL,
		[CPU_MODE_USER] = CONTEXT_USER,
		[CPU_MODE_HYPERVISOR] = CONTEXT_HYPERVISOR,
		[CPU_MODE_GUEST_KERNEL] = CONTEXT_GUEST_KERNEL,
		[CPU_MODE_GUEST_USER] = CONTEXT_GUEST_USER,
	};

	return markers[mode];
}

static void put_callchain(struct pen *pen, const struct synthetic_sample *sample)
{
	size_t callers = MIN(sample->calls->count, sample->callchain_size - 1);
	enum cpu_mode mode = sample->mode;
	struct pen count = *pen;

	pen->at += sizeof(u64);
	put_u64(pen, context_marker(mode));
	put_u64(pen, sample->ip);
	for (size_t i = 1; i <= callers; i++) {
		const struct call *call = &sample->calls->items[sample->calls->count - i];

		if (call->mode != mode)
			put_u64(pen, context_marker(call->mode));
		mode = call->mode;
		put_u64(pen, call->return_address);
	}
	put_u64(&count, (pen->at - count.at) / sizeof(u64) - 1);
}

static void put_note(struct pen *pen, const struct step *step)
{
	bool has_value = step->note.event != TRACE_EVENT_EXSTOP;
	u32 word = htole32(step->note.word);
	u64 value = htole64(step->note.value);

	put_u32(pen, sizeof(word) + has_value * sizeof(value));
	put_bytes(pen, &word, sizeof(word));
	put_bytes(pen, &value, has_value * sizeof(value));
}

static void put_branches(struct pen *pen, const struct synthetic_sample *sample)
{
	bool big = pen->swap != HOST_BIG_ENDIAN;

	put_u64(pen, sample->branches->count);
	for (u32 age = 0; age < sample->branches->count; age++) {
		const struct taken_branch *branch =
			branch_ring_at(sample->branches, sample->branch_capacity, age);
		bool missed = branch->flags & TRACE_MISPREDICTED;
		bool in_transaction = branch->flags & TRACE_IN_TRANSACTION;
		bool aborted = branch->flags & TRACE_TRANSACTION_ABORT;
		bool not_taken = branch->flags & TRACE_NOT_TAKEN;
		bool predicted = sample->branches_predicted && !missed && branch->from;

		put_u64(pen, branch->from);
		put_u64(pen, branch->to);
		put_u64(pen, entry_field_of(missed, ENTRY_MISPREDICTED, big) |
				     entry_field_of(predicted, ENTRY_PREDICTED, big) |
				     entry_field_of(in_transaction, ENTRY_IN_TRANSACTION, big) |
				     entry_field_of(aborted, ENTRY_ABORTED, big) |
				     entry_field_of(branch->cycles, ENTRY_CYCLES, big) |
				     entry_field_of(branch->type, ENTRY_TYPE, big) |
				     entry_field_of(not_taken, ENTRY_NOT_TAKEN, big));
	}
}

struct error *sample_queue_add(struct sample_queue *queue, const struct synthetic_sample *sample)
{
	const struct event *event = sample->event;
	struct record record = { .event = event, .type = RECORD_SAMPLE, .misc = sample->mode };
	struct pen pen;

	TRY(begin_record(queue, &pen));
	put_u64(&pen, event->ids.items[0]);
	put_u64(&pen, sample->ip);
	put_u32(&pen, sample->stamp->thread.pid);
	put_u32(&pen, sample->stamp->thread.tid);
	/* A sample's time can be later than its place among the records, which counts here. */
	record.time = MIN(sample->stamp->time, sample->stamp->moment);
	if (event_has(event, SAMPLE_TIME))
		put_u64(&pen, sample->stamp->time);
	if (event_has(event, SAMPLE_ADDR))
		put_u64(&pen, sample->addr);
	if (event_has(event, SAMPLE_CPU)) {
		put_u32(&pen, sample->stamp->cpu);
		put_u32(&pen, 0);
	}
	put_u64(&pen, sample->period);
	if (event_has(event, SAMPLE_CALLCHAIN))
		put_callchain(&pen, sample);
	if (event_has(event, SAMPLE_RAW))
		put_note(&pen, sample->step);
	if (event_has(event, SAMPLE_BRANCH_STACK))
		put_branches(&pen, sample);
	if (event_has(event, SAMPLE_DATA_SRC)) {
		put_u64(&pen, sample->step->operation.latency);
		put_u64(&pen, sample->step->operation.data_source);
		put_u64(&pen, sample->step->operation.physical_address);
	}
	put_bytes(&pen, &sample->detail, sizeof(sample->detail));
	return end_record(queue, pen.at, record);
}

/* perf's words, as tools match them. */
static const char *gap_message(enum gap kind)
{
	static const char *const messages[GAP_LIMIT] = {
		[GAP_BAD_PACKET] = "Bad packet",
		[GAP_NO_CODE] = "Failed to get instruction",
		[GAP_MISMATCH] = "Trace doesn't match instruction",
		[GAP_OVERFLOW] = "Overflow packet",
		[GAP_DATA_LOST] = "Lost trace data",
		[GAP_ENDLESS_LOOP] = "Never-ending loop",
	};

	return messages[kind];
}

struct error *sample_queue_add_gap(struct sample_queue *queue, const struct stamp *stamp,
				   enum gap kind, u64 ip)
{
	const char *message = gap_message(kind);
	size_t size = align_up(strlen(message) + 1, sizeof(u64));
	struct pen pen;

	TRY(begin_record(queue, &pen));
	put_u32(&pen, ERROR_TYPE_INSTRUCTION_TRACE);
	put_u32(&pen, kind);
	put_u32(&pen, stamp->cpu);
	put_u32(&pen, stamp->thread.pid);
	put_u32(&pen, stamp->thread.tid);
	put_u32(&pen, ERROR_FORMAT_WITH_TIME);
	put_u64(&pen, ip);
	put_u64(&pen, stamp->time);
	strncpy((char *)pen.at, message, size);
	return end_record(queue, pen.at + size, (struct record){ .type = RECORD_AUXTRACE_ERROR });
}

bool sample_queue_take(struct sample_queue *queue, struct record *record)
{
	if (queue->given == queue->records.count)
		return false;
	*record = queue->records.items[queue->given++];
	return true;
}

void sample_queue_deinit(struct sample_queue *queue)
{
	release_spent(queue);
	if (queue->chunk)
		chunk_release(queue->chunk);
	vector_deinit(&queue->spent);
	vector_deinit(&queue->records);
}
