#include "tools/record/capture/capture.h"

#include "events/budget.h"
#include "store/held_files.h"
#include "store/vdso.h"
#include "tools/record/capture/mapped_file.h"
#include "tools/record/capture/observer.h"
#include "tools/record/capture/watcher.h"
#include "tools/record/job_queue.h"

/* However quick the passes over the rings are, hits wake the watcher no more often. */
#define HIT_INTERVAL (20 * NSEC_PER_MSEC)

struct capture {
	struct capture_options options;
	struct elf_file *vdso;
	struct build_id kernel_id;

	struct observer observer;
	u64 next_hits; /* on the monotonic clock */
	struct job_queue watcher_thread;
	struct watcher *watcher;
	struct saver *saver;
	struct amendments amendments;
	struct allowance allowance;
};

static void share_descriptors(struct capture *capture)
{
	size_t spare = budget_spare_descriptors();

	capture->allowance.is_exhausted = spare < WORKING_DESCRIPTORS;
	spare -= MIN(spare, WORKING_DESCRIPTORS);
	if (capture->options.held)
		spare -= held_files_allow(capture->options.held, spare / 2);
	capture->allowance.left = capture->allowance.size = (long)spare;
}

struct error *capture_create(const struct capture_options *options, struct capture **result)
{
	struct capture *capture = calloc(1, sizeof(*capture));

	TRY_ALLOC(capture);
	*result = capture;
	capture->options = *options;
	capture->observer.arch = options->host->arch;
	capture->amendments.carry_ids = options->amends;
	if (options->ledger)
		options->ledger->is_kept = capture_copies_jit_files(options);
	share_descriptors(capture);
	error_destroy(vdso_open_running(&capture->vdso));

	struct capture_services services = { &capture->options, &capture->allowance,
					     &capture->amendments };

	TRY_ALLOC(services.saver = capture->saver = saver_create(&services));
	TRY_ALLOC(capture->watcher = watcher_create(&services, capture->vdso));
	return NULL;
}

void capture_destroy(struct capture *capture)
{
	if (!capture)
		return;
	job_queue_deinit(&capture->watcher_thread);
	watcher_destroy(capture->watcher);
	saver_destroy(capture->saver);
	observer_deinit(&capture->observer);
	amendments_deinit(&capture->amendments);
	elf_file_close(capture->vdso);
	free(capture);
}

void capture_note_kernel(struct capture *capture, const struct mmap_record *text)
{
	capture->kernel_id = text->build_id;
	capture->observer.kernel_start = text->start;
	capture->observer.kernel_length = text->length;
	saver_note_kernel(capture->saver, text);
	saver_save_kallsyms(capture->saver);
}

bool capture_identify_vdso(const struct capture *capture, struct mmap_record *mapping)
{
	bool is_64bit = mapping->start > UINT32_MAX;

	if (!capture->options.amends || strcmp(mapping->path, VDSO_PATH) != 0 || !capture->vdso ||
	    !capture->vdso->build_id.size || capture->vdso->is_64bit != is_64bit)
		return false;
	mapping->build_id = capture->vdso->build_id;
	return true;
}

struct error *capture_note_mapping(struct capture *capture, enum cpu_mode mode,
				   const struct mmap_record *mapping,
				   const struct record_origin *origin)
{
	return observer_note_mapping(&capture->observer, mode, mapping, origin);
}

struct error *capture_note_record(struct capture *capture, const struct record *record)
{
	return observer_note_record(&capture->observer, record);
}

static void watch(void *watcher, void *activity)
{
	watcher_take(watcher, activity);
}

void capture_submit(struct capture *capture, bool at_once)
{
	u64 now = host_clock(CLOCK_MONOTONIC);

	if (!at_once && now < capture->next_hits && !observer_has_news(&capture->observer))
		return;
	capture->next_hits = now + HIT_INTERVAL;

	struct activity *activity = observer_take(&capture->observer);

	if (!activity)
		return;
	capture->amendments.outstanding++;
	job_queue_submit(&capture->watcher_thread, watch, capture->watcher, activity);
}

bool capture_take_amendments(struct capture *capture, struct composer *records)
{
	return amendments_take(&capture->amendments, records);
}

bool capture_has_opened(struct capture *capture)
{
	return job_queue_is_idle(&capture->watcher_thread);
}

void capture_settle(struct capture *capture, bool hashes)
{
	job_queue_wait(&capture->watcher_thread, 0);
	if (hashes && capture->amendments.outstanding)
		saver_wait(capture->saver);
}

void capture_compose_table(const struct capture *capture, struct composer *table)
{
	struct build_id_record kernel = { KERNEL_PID, CPU_MODE_KERNEL, capture->kernel_id,
					  "[kernel.kallsyms]" };

	if (kernel.build_id.size)
		compose_build_id(table, &kernel);
	watcher_compose_table(capture->watcher, table);
}

void capture_begin_file(struct capture *capture)
{
	amendments_begin_part(&capture->amendments, ++capture->observer.part);
}
