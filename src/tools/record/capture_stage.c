#include "tools/record/capture_stage.h"

#include "base/file.h"
#include "tools/record/capture/mapped_file.h"

/* The round ends here if it is over, and the capture has nothing more to add to it. */
static struct error *write_amendments(struct capture_stage *stage)
{
	bool opened = stage->has_reader && capture_has_opened(stage->capture);
	bool settled = capture_take_amendments(stage->capture, &stage->scratch);

	TRY(destination_take(stage->next, &stage->scratch));
	if (!stage->round_is_over)
		return NULL;
	if (!settled)
		return opened ? destination_commit(stage->next, COMMIT_END_ROUND_BUT_HASHES) : NULL;
	stage->round_is_over = false;
	return destination_commit(stage->next, COMMIT_END_ROUND);
}

/* Leaves in `scratch` the record that is to take this one's place, if any. */
static struct error *see_mapping(struct capture_stage *stage, const struct record *record)
{
	struct record_origin origin = { .attr = &record->event->attr };
	enum cpu_mode mode = record_cpu_mode(record);
	struct mmap_record mapping;

	TRY(mmap_record_parse(record, &mapping));
	sample_id_parse(record, &origin.id);
	/* The kernel never gives the vdso's ID, and we know it at once, so it goes in directly. */
	if (capture_identify_vdso(stage->capture, &mapping))
		compose_mmap(&stage->scratch, RECORD_MMAP2, record->misc, &mapping, &origin);
	else if (mode == CPU_MODE_KERNEL && !stage->amends)
		compose_mmap(&stage->scratch, RECORD_MMAP, mode, &mapping, &origin);
	if (mode != CPU_MODE_KERNEL || !starts_with(mapping.path, "[kernel.kallsyms]"))
		return capture_note_mapping(stage->capture, mode, &mapping, &origin);
	mapping.path = "[kernel.kallsyms]";
	if (!stage->knows_kernel)
		capture_note_kernel(stage->capture, &mapping);
	stage->knows_kernel = true;
	return NULL;
}

static struct error *write_records(struct destination *destination, struct bytes records)
{
	struct capture_stage *stage = container_of(destination, struct capture_stage, destination);
	struct record record;

	if (!stage->in_pass)
		TRY(write_amendments(stage));
	stage->in_pass = true;
	for (struct bytes rest = records; records_next(&rest, stage->events, &record);) {
		if (!record.event)
			continue;
		TRY(record.type == RECORD_MMAP2 ? see_mapping(stage, &record) :
						  capture_note_record(stage->capture, &record));
		if (!stage->scratch.out.size)
			continue;
		TRY(destination_skip(stage->next, &records, &record));
		TRY(destination_take(stage->next, &stage->scratch));
	}
	return destination_write(stage->next, records);
}

static struct error *end_part(struct capture_stage *stage, unsigned int steps)
{
	capture_submit(stage->capture, true);
	capture_settle(stage->capture, steps & COMMIT_END_ALL);
	capture_take_amendments(stage->capture, &stage->scratch);
	stage->in_pass = stage->round_is_over = false;
	TRY(destination_take(stage->next, &stage->scratch));
	return destination_commit(stage->next, steps | COMMIT_END_ROUND);
}

static struct error *commit(struct destination *destination, unsigned int steps)
{
	struct capture_stage *stage = container_of(destination, struct capture_stage, destination);

	if (steps & COMMIT_END_PART)
		return end_part(stage, steps);
	if (!stage->in_pass)
		TRY(write_amendments(stage));
	stage->in_pass = false;
	stage->round_is_over |= steps & COMMIT_END_ROUND;
	capture_submit(stage->capture, steps & COMMIT_FLUSH);
	return destination_commit(stage->next, steps & ~COMMIT_END_ROUND);
}

struct error *capture_stage_init(struct capture_stage *stage, const struct capture_options *options,
				 const struct events *events, struct destination *next)
{
	*stage = (struct capture_stage){ .destination = { write_records, commit },
					 .events = events,
					 .next = next,
					 .amends = options->amends,
					 .has_reader = options->held };
	return capture_create(options, &stage->capture);
}

void capture_stage_deinit(struct capture_stage *stage)
{
	capture_destroy(TAKE(stage->capture));
	composer_deinit(&stage->scratch);
	*stage = (struct capture_stage){};
}

struct build_id capture_stage_read_build_id(const struct mmap_record *mapping)
{
	CLEANUP(mapped_file_close) struct mapped_file file = { .fd = -1 };

	if (!mapped_file_open(mapping, 0, false, &file) || !file.elf)
		return (struct build_id){};
	return file.elf->build_id;
}
