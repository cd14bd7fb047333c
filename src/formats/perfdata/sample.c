#include "formats/perfdata/sample.h"

#include "formats/perfdata/branch_entry.h"

#define WORDS_PER_BRANCH 3

static inline struct words read_words(struct cursor *cursor, u64 count, size_t words_each)
{
	const u8 *data = cursor_take_array(cursor, count, words_each * sizeof(u64));

	return (struct words){ data, data ? count * words_each : 0, cursor->swap };
}

static inline u64 read_if(struct cursor *cursor, u64 present)
{
	return present ? cursor_u64(cursor) : 0;
}

static inline void read_thread(struct cursor *cursor, u64 fields, struct sample_id *id)
{
	id->pid = fields & SAMPLE_TID ? (s32)cursor_u32(cursor) : -1;
	id->tid = fields & SAMPLE_TID ? (s32)cursor_u32(cursor) : -1;
	id->time = read_if(cursor, fields & SAMPLE_TIME);
}

static inline void read_origin(struct cursor *cursor, u64 fields, struct sample_id *id)
{
	if (fields & SAMPLE_ID)
		id->id = cursor_u64(cursor);
	id->stream_id = read_if(cursor, fields & SAMPLE_STREAM_ID);
	id->cpu = UINT32_MAX;
	if (fields & SAMPLE_CPU) {
		id->cpu = cursor_u32(cursor);
		cursor_skip(cursor, sizeof(u32));
	}
}

static size_t words_per_counter(u64 format)
{
	return 1 + !!(format & READ_ID) + !!(format & READ_LOST);
}

void sample_parse_counters(struct cursor *cursor, u64 read_format, struct sample *sample)
{
	const u8 *start = cursor->at;
	u64 first = cursor_u64(cursor);

	sample->read.format = read_format;
	sample->read.time_enabled = read_if(cursor, read_format & READ_TIME_ENABLED);
	sample->read.time_running = read_if(cursor, read_format & READ_TIME_RUNNING);
	if (read_format & READ_GROUP) {
		sample->read.words = read_words(cursor, first, words_per_counter(read_format));
		sample->read.count = cursor->failed ? 0 : first;
	} else {
		cursor_skip(cursor, (words_per_counter(read_format) - 1) * sizeof(u64));
		sample->read.words =
			(struct words){ start, (cursor->at - start) / sizeof(u64), cursor->swap };
		sample->read.count = !cursor->failed;
	}
}

struct counter sample_counter(const struct sample *sample, size_t index)
{
	const struct words *words = &sample->read.words;
	u64 format = sample->read.format;
	size_t at = index * words_per_counter(format);
	struct counter counter = { .value = words_at(words, at++) };

	/* A lone counter has its times between the value and the ID. */
	if (!(format & READ_GROUP))
		at += !!(format & READ_TIME_ENABLED) + !!(format & READ_TIME_RUNNING);
	if (format & READ_ID)
		counter.id = words_at(words, at++);
	if (format & READ_LOST)
		counter.lost = words_at(words, at);
	return counter;
}

static void read_branches(struct cursor *cursor, u64 filter, struct sample *sample)
{
	u64 count = cursor_u64(cursor);

	if (filter & BRANCH_HW_INDEX)
		cursor_skip(cursor, sizeof(u64));
	sample->branches.words = read_words(cursor, count, WORDS_PER_BRANCH);
	sample->branches.count = sample->branches.words.count / WORDS_PER_BRANCH;
	if (filter & BRANCH_COUNTERS)
		sample->branches.counters = read_words(cursor, count, 1);
}

struct branch sample_branch(const struct sample *sample, size_t index)
{
	const struct words *words = &sample->branches.words;
	bool big = words->swap != HOST_BIG_ENDIAN;
	u64 flags = words_at(words, index * WORDS_PER_BRANCH + 2);

	return (struct branch){
		.from = words_at(words, index * WORDS_PER_BRANCH),
		.to = words_at(words, index * WORDS_PER_BRANCH + 1),
		.mispredicted = entry_field_get(flags, ENTRY_MISPREDICTED, big),
		.predicted = entry_field_get(flags, ENTRY_PREDICTED, big),
		.in_transaction = entry_field_get(flags, ENTRY_IN_TRANSACTION, big),
		.aborted = entry_field_get(flags, ENTRY_ABORTED, big),
		.cycles = entry_field_get(flags, ENTRY_CYCLES, big),
		.type = entry_field_get(flags, ENTRY_TYPE, big),
		.speculation = entry_field_get(flags, ENTRY_SPECULATION, big),
		.new_type = entry_field_get(flags, ENTRY_NEW_TYPE, big),
		.not_taken = entry_field_get(flags, ENTRY_NOT_TAKEN, big),
	};
}

static void read_registers(struct cursor *cursor, u64 mask, struct registers *registers)
{
	registers->abi = cursor_u64(cursor);
	if (registers->abi != REGISTERS_NONE) {
		registers->mask = mask;
		registers->values = read_words(cursor, __builtin_popcountll(mask), 1);
	}
}

bool registers_get(const struct registers *registers, unsigned int number, u64 *value)
{
	if (number >= 64 || !(registers->mask & BIT(number)))
		return false;
	*value = words_at(&registers->values,
			  __builtin_popcountll(registers->mask & (BIT(number) - 1)));
	return true;
}

static void read_stack(struct cursor *cursor, struct sample *sample)
{
	sample->user_stack_capacity = cursor_u64(cursor);
	if (!sample->user_stack_capacity)
		return;
	sample->user_stack = cursor_bytes(cursor, sample->user_stack_capacity);

	u64 filled = cursor_u64(cursor);

	sample->user_stack.size = MIN(filled, sample->user_stack.size);
}

static void read_weight(struct cursor *cursor, u64 fields, struct sample *sample)
{
	sample->weight = cursor_u64(cursor);
	if (fields & SAMPLE_WEIGHT_STRUCT) {
		sample->weight2 = sample->weight >> 32;
		sample->weight3 = sample->weight >> 48;
		sample->weight = (u32)sample->weight;
	}
}

static void read_all_after_period(struct cursor *cursor, const struct attr *attr,
				  struct sample *sample)
{
	u64 fields = attr->sample_type;

	if (fields & SAMPLE_READ)
		sample_parse_counters(cursor, attr->read_format, sample);
	if (fields & SAMPLE_CALLCHAIN)
		sample->callchain = read_words(cursor, cursor_u64(cursor), 1);
	if (fields & SAMPLE_RAW)
		sample->raw = cursor_bytes(cursor, cursor_u32(cursor));
	if (fields & SAMPLE_BRANCH_STACK)
		read_branches(cursor, attr->branch_sample_type, sample);
	if (fields & SAMPLE_REGS_USER)
		read_registers(cursor, attr->sample_regs_user, &sample->user_registers);
	if (fields & SAMPLE_STACK_USER)
		read_stack(cursor, sample);
	if (fields & (SAMPLE_WEIGHT | SAMPLE_WEIGHT_STRUCT))
		read_weight(cursor, fields, sample);
	sample->data_src = read_if(cursor, fields & SAMPLE_DATA_SRC);
	sample->transaction = read_if(cursor, fields & SAMPLE_TRANSACTION);
	if (fields & SAMPLE_REGS_INTR)
		read_registers(cursor, attr->sample_regs_intr, &sample->intr_registers);
	sample->phys_addr = read_if(cursor, fields & SAMPLE_PHYS_ADDR);
	sample->cgroup = read_if(cursor, fields & SAMPLE_CGROUP);
	sample->data_page_size = read_if(cursor, fields & SAMPLE_DATA_PAGE_SIZE);
	sample->code_page_size = read_if(cursor, fields & SAMPLE_CODE_PAGE_SIZE);
	if (fields & SAMPLE_AUX)
		sample->aux = cursor_bytes(cursor, cursor_u64(cursor));
}

/* The record's own fields describe whoever ran the BPF program that wrote it. */
static bool read_off_cpu(bool swap, struct sample *sample)
{
	struct cursor raw = cursor_over(sample->raw, swap);

	sample->id.pid = (s32)cursor_u32(&raw);
	sample->id.tid = (s32)cursor_u32(&raw);
	sample->period = cursor_u64(&raw);
	sample->callchain = read_words(&raw, cursor_u64(&raw), 1);
	sample->cgroup = cursor_u64(&raw);
	if (!raw.failed && sample->callchain.count > 1)
		sample->ip = words_at(&sample->callchain, 1);
	sample->mode = CPU_MODE_USER;
	return !raw.failed;
}

/* The fields before the period. */
static inline void read_head(struct cursor *cursor, u64 fields, struct sample_id *id, u64 *ip,
			     u64 *addr)
{
	id->id = read_if(cursor, fields & SAMPLE_IDENTIFIER);
	*ip = read_if(cursor, fields & SAMPLE_IP);
	read_thread(cursor, fields, id);
	*addr = read_if(cursor, fields & SAMPLE_ADDR);
	read_origin(cursor, fields, id);
}

static NEVER_INLINE bool parse_any(const struct record *record, struct sample *sample)
{
	const struct event *event = record->event;
	struct cursor cursor = record_body(record);

	sample->mode = record_cpu_mode(record);
	read_head(&cursor, event->attr.sample_type, &sample->id, &sample->ip, &sample->addr);
	if (event_has(event, SAMPLE_PERIOD))
		sample->period = cursor_u64(&cursor);
	read_all_after_period(&cursor, &event->attr, sample);
	sample->rest = (struct bytes){ cursor.at, cursor_left(&cursor) };
	return !cursor.failed && (likely(!event->off_cpu) || read_off_cpu(record->swap, sample));
}

bool sample_parse(const struct record *record, struct sample *sample)
{
	clear_small(sample, sizeof(*sample));
	sample->id.cpu = UINT32_MAX;
	sample->period = record->event->attr.sample_period;
	return sample_is_usual(record) ? sample_overwrite(record, sample) :
					 parse_any(record, sample);
}

void sample_id_parse(const struct record *record, struct sample_id *id)
{
	const struct event *event = record->event;
	struct cursor cursor = record_body(record);
	u64 fields = event ? event->attr.sample_type : 0;

	*id = (struct sample_id){};
	if (record->type == RECORD_SAMPLE) {
		read_head(&cursor, fields, id, &(u64){ 0 }, &(u64){ 0 });
		return;
	}
	if (event && event->trailer_size && event->trailer_size <= cursor_left(&cursor))
		cursor_skip(&cursor, cursor_left(&cursor) - event->trailer_size);
	else
		fields = 0;
	read_thread(&cursor, fields, id);
	read_origin(&cursor, fields, id);
	if (fields & SAMPLE_IDENTIFIER)
		id->id = cursor_u64(&cursor);
}
