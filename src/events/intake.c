#include "events/intake.h"

static void count_sample(struct sampler_totals *totals, u64 time)
{
	totals->samples++;
	if (!totals->first_time || time < totals->first_time)
		totals->first_time = time;
	totals->last_time = MAX(totals->last_time, time);
}

static void count_lost(struct sampler_totals *totals, const struct record *record)
{
	struct cursor body = record_body(record);

	if (record->type == RECORD_LOST)
		cursor_skip(&body, sizeof(u64)); /* the ID */
	totals->lost += cursor_u64(&body);
}

static struct error *follow_fork(number_set *processes, const struct record *record)
{
	struct task_record task;

	TRY(task_record_parse(record, &task));
	TRY_ALLOC(number_set_add(processes, task.pid));
	return NULL;
}

/*
 * The kernel gives every task outside our PID namespace the number 0. Their names and mappings
 * would mix with each other and with the idle task's, and so give wrong names.
 */
static bool describes_outsider(const struct record *record)
{
	bool has_pid_first = record->type == RECORD_MMAP || record->type == RECORD_MMAP2 ||
			     record->type == RECORD_COMM || record->type == RECORD_FORK ||
			     record->type == RECORD_EXIT;

	return has_pid_first && !load_u32(record->data + RECORD_HEADER_SIZE, false);
}

static void count_outsider(struct sampler_totals *totals, const struct record *sample)
{
	if (sample->event && sample->event->tid_offset && record_cpu_mode(sample) == CPU_MODE_USER)
		totals->outsiders += !load_u32(sample->data + sample->event->tid_offset, false);
}

static struct error *count_records(struct destination *destination, struct bytes records)
{
	struct intake *intake = container_of(destination, struct intake, destination);
	struct record record;

	intake->wrote = true;
	for (struct bytes rest = records; records_next(&rest, intake->events, &record);) {
		if (record.type == RECORD_SAMPLE) {
			count_sample(intake->totals, record.time);
			count_outsider(intake->totals, &record);
		} else if (describes_outsider(&record) ||
			   (record.type == RECORD_LOST && intake->hides_losses)) {
			TRY(destination_skip(intake->next, &records, &record));
		} else if (record.type == RECORD_LOST || record.type == RECORD_LOST_SAMPLES) {
			count_lost(intake->totals, &record);
		} else if (record.type == RECORD_FORK && intake->processes) {
			TRY(follow_fork(intake->processes, &record));
		}
	}
	return destination_write(intake->next, records);
}

struct intake intake_before(struct destination *next, const struct events *events,
			    struct sampler_totals *totals, number_set *processes)
{
	return (struct intake){ { .write = count_records }, next, events, totals, processes };
}
