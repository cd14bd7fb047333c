#include "tools/record/waiting/off_cpu.h"

#include "formats/perfdata/recompose.h"
#include "tools/record/waiting/switch_samples.h"

static struct error *write_wait(struct timekeeper *keeper, const struct interval *interval)
{
	struct off_cpu_stage *stage = container_of(keeper, struct off_cpu_stage, timekeeper);
	struct sample_id id = { interval->pid, interval->tid, interval->cpu, keeper->now };

	if (!thread_state_is_blocked(interval->state))
		return NULL;
	if (interval->sample)
		recompose_with_times(&stage->out, interval->sample, id.time, interval->length);
	else
		compose_switch_sample(&stage->out, keeper->sources.switches, id, interval->length,
				      ARCH_UNKNOWN, (struct resting_place){});
	return NULL;
}

static struct error *write_records(struct destination *destination, struct bytes records)
{
	struct off_cpu_stage *stage = container_of(destination, struct off_cpu_stage, destination);
	struct record record;

	while (records_next(&records, stage->events, &record)) {
		bool is_switch_sample = record.type == RECORD_SAMPLE &&
					record.event == stage->timekeeper.sources.switches;

		TRY(timekeeper_take(&stage->timekeeper, &record));
		if (!is_switch_sample && !record_is_switch(&record))
			buffer_append(&stage->out.out, record.data, record.size);
	}
	return destination_take(stage->next, &stage->out);
}

static struct error *commit(struct destination *destination, unsigned int steps)
{
	struct off_cpu_stage *stage = container_of(destination, struct off_cpu_stage, destination);

	if (steps & COMMIT_END_PART) {
		TRY(timekeeper_finish(&stage->timekeeper));
		TRY(destination_take(stage->next, &stage->out));
	}
	return destination_commit(stage->next, steps);
}

void off_cpu_stage_init(struct off_cpu_stage *stage, struct destination *next)
{
	*stage = (struct off_cpu_stage){
		.destination = { write_records, commit },
		.next = next,
		.timekeeper = { .sources.has_switch_records = true, .tell = write_wait },
	};
}

void off_cpu_stage_set_events(struct off_cpu_stage *stage, const struct events *events,
			      const struct event *switches)
{
	stage->events = events;
	stage->timekeeper.sources.switches = switches;
}

void off_cpu_stage_deinit(struct off_cpu_stage *stage)
{
	timekeeper_deinit(&stage->timekeeper);
	composer_deinit(&stage->out);
}
