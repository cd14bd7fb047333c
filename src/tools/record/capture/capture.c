#include "tools/record/capture/capture.h"

#include "store/vdso.h"
#include "tools/record/capture/saver.h"

/* Readers apply a record without a time on arrival, which for an amendment may be too late. */
#define EARLIEST_TIME 1

struct error *capture_create(const struct capture_options *options, struct capture **result)
{
	struct capture *capture = calloc(1, sizeof(*capture));

	TRY_ALLOC(capture);
	*result = capture;
	capture->options = *options;
	error_destroy(vdso_open_running(&capture->vdso));
	TRY_ALLOC(capture->watcher = watcher_create(capture));
	return NULL;
}

void capture_destroy(struct capture *capture)
{
	if (!capture)
		return;
	job_queue_deinit(&capture->watcher_thread);
	watcher_destroy(capture->watcher);
	job_queue_deinit(&capture->saver_thread);
	job_queue_deinit(&capture->kallsyms_thread);
	batch_destroy(capture->batch);
	composer_deinit(&capture->amendments);
	elf_file_close(capture->vdso);
	free(capture);
}

void capture_note_kernel(struct capture *capture, const struct mmap_record *text)
{
	capture->kernel = *text;
	saver_save_kallsyms(capture);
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

void capture_amend(struct capture *capture, const struct change *change, const struct build_id *id)
{
	struct mmap_record mapping = change->mapping;
	struct record_origin origin = change->origin;

	mapping.build_id = capture->options.amends ? *id : (struct build_id){};
	origin.id.time = MAX(origin.id.time, EARLIEST_TIME);
	pthread_mutex_lock(&capture->lock);
	if (change->file_number == capture->file_number)
		compose_mmap(&capture->amendments, RECORD_MMAP2, change->mode, &mapping, &origin);
	pthread_mutex_unlock(&capture->lock);
}

bool capture_take_amendments(struct capture *capture, struct composer *records)
{
	bool settled = !capture->outstanding;
	struct buffer *ready = &capture->amendments.out;

	pthread_mutex_lock(&capture->lock);
	buffer_append(&records->out, ready->data, ready->size);
	records->out.failed |= ready->failed;
	ready->size = 0;
	pthread_mutex_unlock(&capture->lock);
	return settled;
}

void capture_settle(struct capture *capture, bool hashes)
{
	job_queue_wait(&capture->watcher_thread, 0);
	if (hashes && capture->outstanding)
		job_queue_wait(&capture->saver_thread, 0);
}

void capture_compose_table(const struct capture *capture, struct composer *table)
{
	struct build_id_record kernel = { KERNEL_PID, CPU_MODE_KERNEL, capture->kernel.build_id,
					  "[kernel.kallsyms]" };

	if (kernel.build_id.size)
		compose_build_id(table, &kernel);
	watcher_compose_table(capture->watcher, table);
}

void capture_begin_file(struct capture *capture)
{
	pthread_mutex_lock(&capture->lock);
	capture->file_number++;
	capture->amendments.out.size = 0;
	pthread_mutex_unlock(&capture->lock);
}
