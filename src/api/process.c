/*
 * A running process, as a recording of one moment: the records that `record` would make up for it,
 * and one sample, whose scene then serves every look-up. So its files, JIT code and kernel pass the
 * same rule of evidence as those of any recording.
 */
#include <errno.h>

#include "api/api.h"
#include "events/describe/describe.h"
#include "events/describe/kernel_maps.h"
#include "events/host/process.h"
#include "formats/perfdata/feed.h"
#include "pipeline/driver.h"

struct perfsym_process {
	struct api_options options;
	struct feed *feed;
	struct destination to_feed;
	struct session *session;
	struct view view;
	struct driver *driver;

	/* They last because the driver takes no further step. */
	struct resolver *resolver;
	const struct scene *scene;
	struct api_stack stack;
};

static const struct attr moment = { .type = EVENT_SOFTWARE,
				    .size = sizeof(struct attr),
				    .sample_period = 1,
				    .sample_type = SAMPLE_TID };

static struct error *write_to_feed(struct destination *destination, struct bytes records)
{
	return feed_write(container_of(destination, struct perfsym_process, to_feed)->feed,
			  records);
}

static struct error *check_readable(s32 pid)
{
	CLEANUP(arena_deinit) struct arena arena = {};
	struct task_status status;

	if (!process_numbers_are_ours())
		return error_create(ERROR_UNSUPPORTED, FOREIGN_PROC);
	if (pid < 0 || !task_read_status(pid, &status) || status.pid != pid)
		return error_os(ESRCH, "process %" PRId32, pid);
	if (!text_length(process_read_maps(pid, &arena)))
		return error_os(status.is_zombie ? ESRCH : EACCES,
				"cannot read the mappings of process %" PRId32, pid);
	return NULL;
}

static struct error *record_moment(struct perfsym_process *process, s32 pid)
{
	CLEANUP(host_deinit) struct host host = {};
	CLEANUP(composer_deinit) struct composer out = {};
	struct description description = { .host = &host,
					   .origin = { &moment, { .pid = KERNEL_PID } },
					   .destination = &process->to_feed };
	struct mmap_record text;
	u32 number = pid;

	TRY(host_init(&host, NULL));
	compose_u64(&out, FILE_MAGIC);
	compose_u64(&out, PIPE_HEADER_SIZE);

	size_t begun = compose_begin(&out, RECORD_ATTR, 0);

	buffer_append(&out.out, &moment, sizeof(moment));
	compose_end(&out, begun);
	describe_host(&host, &out);
	compose_end(&out, compose_begin(&out, RECORD_FINISHED_INIT, 0));
	TRY(destination_take(&process->to_feed, &out));
	if (!process->options.given.kallsyms && kernel_text_mapping(&host, &text))
		TRY(describe_kernel(&description, &text));
	if (pid)
		TRY(describe_processes(&description, &(number_set){ &number, 1 }));

	begun = compose_begin(&out, RECORD_SAMPLE, CPU_MODE_USER);
	compose_u32(&out, pid);
	compose_u32(&out, pid);
	compose_end(&out, begun);
	return destination_take(&process->to_feed, &out);
}

static struct error *init_worker(struct view *view, void *worker, struct resolver *resolver)
{
	struct perfsym_process *process = container_of(view, struct perfsym_process, view);

	*(struct perfsym_process **)worker = process;
	process->resolver = resolver;
	return NULL;
}

static struct error *keep_scene(void *worker, const struct item *item,
				UNUSED const struct sample *sample, UNUSED struct buffer *out)
{
	(*(struct perfsym_process **)worker)->scene = item->scene;
	return NULL;
}

static struct error *start(struct perfsym_process *process, s32 pid,
			   const struct perfsym_options *options)
{
	TRY(api_options_init(&process->options, options));
	if (pid)
		TRY(check_readable(pid));
	TRY(feed_create(&process->feed));
	process->to_feed.write = write_to_feed;
	TRY(record_moment(process, pid));
	feed_close(process->feed);

	struct session_options session = {
		.recording = { .log = &process->options.log, .feed = process->feed },
		.symbols = process->options.session.symbols,
		.jobs = 1,
	};

	process->view = (struct view){ .needs_no_names = true,
				       .worker_size = sizeof(struct perfsym_process *),
				       .worker_init = init_worker,
				       .sample = keep_scene };
	TRY(session_open("the process", &session, &process->session));
	TRY(driver_open(process->session, &process->view, 1, &process->driver));
	while (!process->scene) {
		if (!driver_step(process->driver))
			return driver_finish(process->driver) ?: error_no_memory();
	}
	return NULL;
}

struct perfsym_error *perfsym_process_open(int32_t pid, const struct perfsym_options *options,
					   struct perfsym_process **process)
{
	*process = calloc(1, sizeof(**process));

	struct error *error = *process ? start(*process, pid, options) : error_no_memory();

	if (error)
		perfsym_process_close(TAKE(*process));
	return api_error(error);
}

void perfsym_process_close(struct perfsym_process *process)
{
	if (!process)
		return;
	api_stack_deinit(&process->stack);
	driver_close(&process->driver);
	session_close(process->session);
	if (process->feed)
		feed_destroy(process->feed);
	api_options_deinit(&process->options);
	free(process);
}

/* A kernel whose place is not known maps every address, so a low one needs a name to count. */
static struct frame locate(struct perfsym_process *process, u64 address)
{
	struct frame frame =
		resolver_locate_any_mode(process->resolver, process->scene, CPU_MODE_USER, address);

	if (frame.location->symbol.name || address > INT64_MAX)
		return frame;
	frame.mode = CPU_MODE_USER;
	frame.location = resolver_locate(process->resolver, process->scene, frame.mode, address);
	return frame;
}

struct perfsym_error *perfsym_process_symbolize(struct perfsym_process *process, uint64_t address,
						const struct perfsym_stack **stack)
{
	struct frame frame = locate(process, address);
	struct error *error = resolver_check(process->resolver) ?:
								  api_stack_fill(&process->stack,
										 (struct stack){ .frames = &frame, .count = 1 },
										 &process->options.session.symbols);

	error = error_first(error, shrinkage_check(&process->options.known_shrinkage));
	*stack = error ? NULL : &process->stack.published;
	return api_error(error);
}
