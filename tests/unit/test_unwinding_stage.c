/* The stage that unwinds while recording, on made-up samples of a chain of frame pointers. */
#include <sys/mman.h>

#include "formats/perfdata/register_names.h"
#include "pipeline/unwinding/marks.h"
#include "tools/record/unwinding/stack_reader.h"
#include "tools/record/unwinding/unwinding.h"
#include "unit.h"

#define TID INT32_MAX /* of no thread, so its code cannot be read */
#define CODE 0x10000
#define STACK 0x7000000
#define FRAMES 256
#define SAMPLES 100
#define REGISTERS (BIT(REGISTER_X86_BP) | BIT(REGISTER_X86_SP) | BIT(REGISTER_X86_IP))

struct rig {
	struct destination output;
	struct buffer written;
	struct host host;
	struct selected_event event;
	struct selection selection;
	struct events events;
	struct unwinding_stage *stage;
	struct composer records;
	u64 stack[FRAMES][2];
};

static struct error *keep(struct destination *output, struct bytes records)
{
	buffer_append(&container_of(output, struct rig, output)->written, records.data,
		      records.size);
	return NULL;
}

static struct error *commit(UNUSED struct destination *output, UNUSED unsigned int steps)
{
	return NULL;
}

static void rig_init(struct rig *rig, size_t backlog_limit)
{
	struct attr attr = { .size = sizeof(attr),
			     .sample_type = SAMPLE_TID | SAMPLE_TIME | SAMPLE_CALLCHAIN |
					    SAMPLE_REGS_USER | SAMPLE_STACK_USER,
			     .flags = ATTR_SAMPLE_ID_ALL,
			     .sample_regs_user = REGISTERS,
			     .sample_stack_user = sizeof(rig->stack) },
		    encoded;
	struct mmap_record code = { .pid = TID,
				    .tid = TID,
				    .start = CODE,
				    .length = 4 * KIB,
				    .protection = PROT_EXEC,
				    .path = "//anon" };
	struct unwinding_options options = { .selection = &rig->selection,
					     .events = &rig->events,
					     .backlog_limit = backlog_limit };
	struct event *event;

	*rig = (struct rig){
		.output = { keep, commit },
		.host = { .machine = "x86_64", .release = "", .name = "", .arch = ARCH_X86_64 },
		.event = { .leader = &rig->event, .is_unwound = true },
		.selection.host = &rig->host
	};
	assert_true(vector_push(&rig->selection.events, &rig->event));
	attr_encode(&attr, false, &encoded, sizeof(encoded));
	assert_ok(events_add(&rig->events, (struct bytes){ (u8 *)&encoded, sizeof(encoded) }, false,
			     &event));
	assert_ok(unwinding_stage_create(&options, &rig->output, &rig->stage));
	compose_mmap(&rig->records, RECORD_MMAP2, CPU_MODE_USER, &code,
		     &(struct record_origin){ &event->attr, { TID, TID } });
	assert_ok(destination_take(unwinding_stage_destination(rig->stage), &rig->records));
	/* The last frame's return address is zero, which ends the chain. */
	for (size_t i = 0; i + 1 < FRAMES; i++) {
		rig->stack[i][0] = STACK + (i + 1) * sizeof(rig->stack[0]);
		rig->stack[i][1] = CODE + 8;
	}
}

static void rig_deinit(struct rig *rig)
{
	unwinding_stage_destroy(rig->stage);
	composer_deinit(&rig->records);
	buffer_deinit(&rig->written);
	events_deinit(&rig->events);
	vector_deinit(&rig->selection.events);
}

static void compose_sample(struct rig *rig, u64 time, size_t copied)
{
	const u64 words[] = {
		(u64)TID << 32 | TID, time, 0, REGISTERS_64BIT, STACK, STACK, CODE, copied
	};
	size_t begun = compose_begin(&rig->records, RECORD_SAMPLE, CPU_MODE_USER);

	buffer_append(&rig->records.out, words, sizeof(words));
	buffer_append(&rig->records.out, rig->stack, copied);
	if (copied)
		compose_u64(&rig->records, copied);
	compose_end(&rig->records, begun);
}

/* Ends the part, and gives the depth and the end of each sample that came out. */
static size_t finish(struct rig *rig, size_t *depths, enum stack_end *ends)
{
	struct record record;
	struct sample sample;
	size_t count = 0;

	assert_ok(destination_commit(unwinding_stage_destination(rig->stage), COMMIT_END_PART));
	for (struct bytes rest = buffer_bytes(&rig->written);
	     records_next(&rest, unwinding_stage_events(rig->stage), &record);) {
		if (record.type != RECORD_SAMPLE)
			continue;
		assert_true(sample_parse(&record, &sample) && count < SAMPLES);
		depths[count] = sample.callchain.count - 1;
		ends[count++] = chain_marks_of(&record).end;
	}
	return count;
}

/* No round ends, so nothing is unwound until all the samples wait. */
static void overload_keeps_the_samples_and_shortens_their_stacks(UNUSED void **state)
{
	CLEANUP(rig_deinit) struct rig rig;
	size_t depths[SAMPLES] = {};
	enum stack_end ends[SAMPLES] = {};

	rig_init(&rig, 4 * sizeof(rig.stack));
	for (size_t i = 0; i < SAMPLES; i++)
		compose_sample(&rig, i + 1, sizeof(rig.stack));
	assert_ok(destination_take(unwinding_stage_destination(rig.stage), &rig.records));
	assert_int_equal(finish(&rig, depths, ends), SAMPLES);
	assert_int_equal(depths[0], FRAMES);
	assert_int_not_equal(ends[0], STACK_SHORTENED);
	assert_in_range(depths[4], 2, FRAMES / 2);
	assert_int_equal(ends[4], STACK_SHORTENED);
	assert_int_equal(depths[SAMPLES - 1], 1);
	assert_int_equal(ends[SAMPLES - 1], STACK_SHORTENED);
}

static void a_stopped_thread_brings_its_own_stack(UNUSED void **state)
{
	CLEANUP(rig_deinit) struct rig rig;
	size_t depths[SAMPLES] = {};
	enum stack_end ends[SAMPLES];

	rig_init(&rig, 0);

	struct stopped_stack stopped = { REGISTERS, { (u8 *)rig.stack, sizeof(rig.stack) } };

	compose_sample(&rig, 1, 0);
	assert_ok(
		unwinding_stage_write_stopped(rig.stage, buffer_bytes(&rig.records.out), &stopped));
	stopped.known_registers &= ~BIT(REGISTER_X86_BP);
	assert_ok(
		unwinding_stage_write_stopped(rig.stage, buffer_bytes(&rig.records.out), &stopped));
	assert_int_equal(finish(&rig, depths, ends), 2);
	assert_int_equal(depths[0], FRAMES);
	assert_int_equal(depths[1], 1);
}

/* Gives the number of ticks that the reader remembers of the thread, with this one. */
static u64 tick_after(struct stack_reader *reader, s32 tid, u64 seconds)
{
	struct stack_reading copy = {};
	struct reading_request request = {
		.tid = tid, .copy = &copy, .is_tick = true, .wants_no_reading = true
	};

	request.time = stack_reading_clock();
	assert_ok(stack_reader_ask(reader, &request));
	copy.began += seconds * NSEC_PER_SEC;
	stack_reader_release(reader, &request, NULL);
	return copy.ticks;
}

static void the_reader_forgets_threads_that_are_long_idle(UNUSED void **state)
{
	struct reading_pool pool = {};
	struct stack_reader *reader;

	assert_ok(stack_reader_create(&pool, NSEC_PER_MSEC, &reader));
	assert_int_equal(tick_after(reader, TID, 0), 1);
	tick_after(reader, TID - 1, 5);
	assert_int_equal(tick_after(reader, TID, 0), 2);
	tick_after(reader, TID - 1, 100);
	assert_int_equal(tick_after(reader, TID, 0), 1);
	stack_reader_destroy(reader);
	reading_pool_deinit(&pool);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(overload_keeps_the_samples_and_shortens_their_stacks),
		cmocka_unit_test(a_stopped_thread_brings_its_own_stack),
		cmocka_unit_test(the_reader_forgets_threads_that_are_long_idle),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
