#include "tools/record/lanes.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <sys/eventfd.h>

#include "base/file.h"
#include "events/budget.h"
#include "tools/record/lane_plan.h"

struct lane {
	struct lanes *all;
	const struct lane_cpus *cpus;
	VECTOR(struct ring *) rings;
	int reserved_fd;
	pthread_t thread;
	bool runs;
	atomic_bool has_ended;

	pthread_mutex_t lock; /* for the rest, and for the rings' contents */
	struct destination destination;
	struct output output;
	struct sampler_totals totals;
	struct error *failure;
};

struct lanes {
	const struct record_options *options;
	lane_plan plan;
	VECTOR(struct lane) list;
	struct sampler *sampler;
	int stop_fd;

	pthread_mutex_t chain_lock; /* taken after a lane's */
	struct destination first, last;
	struct destination *chain, *output;
	bool drops_samples; /* while a lane's records pass through the chain */
};

struct error *lanes_create(const struct record_options *options, struct host *host,
			   const struct target *target, struct lanes **result)
{
	struct lanes *lanes = malloc(sizeof(*lanes));

	TRY_ALLOC(*result = lanes);
	*lanes = (struct lanes){ .options = options, .stop_fd = -1 };
	TRY(error_wrap(lane_plan_make(options->threads, host, &target->cpus, &lanes->plan),
		       "the threads '%s'", options->threads));
	vector_for_each(cpus, &lanes->plan)
		TRY_ALLOC(vector_push(
			&lanes->list,
			(struct lane){ .all = lanes, .cpus = cpus, .reserved_fd = -1 }));
	return NULL;
}

static void stop_threads(struct lanes *lanes)
{
	eventfd_write(lanes->stop_fd, 1);
	vector_for_each(lane, &lanes->list) {
		if (lane->runs)
			pthread_join(lane->thread, NULL);
		lane->runs = false;
	}
}

void lanes_destroy(struct lanes *lanes)
{
	if (!lanes)
		return;
	stop_threads(lanes);
	vector_for_each(lane, &lanes->list) {
		file_close(&lane->reserved_fd);
		output_close(&lane->output);
		error_destroy(lane->failure);
		vector_deinit(&lane->rings);
	}
	file_close(&lanes->stop_fd);
	vector_deinit(&lanes->list);
	lane_plan_deinit(&lanes->plan);
	free(lanes);
}

struct error *lanes_reserve_descriptors(struct lanes *lanes)
{
	budget_claim_descriptors();

	bool has_all = (lanes->stop_fd = eventfd(0, EFD_CLOEXEC)) >= 0;

	vector_for_each(lane, &lanes->list)
		has_all = has_all &&
			  (lane->reserved_fd = fcntl(lanes->stop_fd, F_DUPFD_CLOEXEC, 0)) >= 0;
	return has_all ? NULL : error_os(errno, "cannot have a file for each thread");
}

/* Passes on the samples among `records`, or else all the others. */
static struct error *write_kind(struct destination *destination, struct bytes records, bool samples,
				const struct events *events)
{
	struct record record;

	for (struct bytes rest = records; records_next(&rest, events, &record);) {
		if ((record.type == RECORD_SAMPLE) != samples)
			TRY(destination_skip(destination, &records, &record));
	}
	return destination_write(destination, records);
}

static struct error *write_last(struct destination *destination, struct bytes records)
{
	struct lanes *lanes = container_of(destination, struct lanes, last);

	if (!lanes->drops_samples)
		return destination_write(lanes->output, records);
	return write_kind(lanes->output, records, false, sampler_events(lanes->sampler));
}

static struct error *commit_last(struct destination *destination, unsigned int steps)
{
	struct lanes *lanes = container_of(destination, struct lanes, last);

	return destination_commit(lanes->output, steps & ~COMMIT_END_ROUND);
}

struct destination *lanes_end_chain(struct lanes *lanes, struct destination *output)
{
	lanes->output = output;
	lanes->last = (struct destination){ write_last, commit_last };
	return &lanes->last;
}

static struct error *write_chain(struct lanes *lanes, struct bytes records, bool drops_samples)
{
	pthread_mutex_lock(&lanes->chain_lock);
	lanes->drops_samples = drops_samples;

	struct error *error = destination_write(lanes->chain, records);

	lanes->drops_samples = false;
	pthread_mutex_unlock(&lanes->chain_lock);
	return error;
}

static struct error *write_first(struct destination *destination, struct bytes records)
{
	return write_chain(container_of(destination, struct lanes, first), records, false);
}

static struct error *commit_first(struct destination *destination, unsigned int steps)
{
	struct lanes *lanes = container_of(destination, struct lanes, first);

	pthread_mutex_lock(&lanes->chain_lock);

	struct error *error = destination_commit(lanes->chain, steps);

	pthread_mutex_unlock(&lanes->chain_lock);
	return error;
}

struct destination *lanes_begin_chain(struct lanes *lanes, struct destination *chain)
{
	lanes->chain = chain;
	lanes->first = (struct destination){ write_first, commit_first };
	return &lanes->first;
}

static struct error *write_lane(struct destination *destination, struct bytes records)
{
	struct lane *lane = container_of(destination, struct lane, destination);

	TRY(write_chain(lane->all, records, true));
	return write_kind(&lane->output.destination, records, true,
			  sampler_events(lane->all->sampler));
}

static struct error *drain_rings(struct lane *lane, unsigned int steps)
{
	vector_for_each(ring, &lane->rings)
		TRY(sampler_drain_lent(lane->all->sampler, *ring, &lane->destination,
				       &lane->totals));
	return destination_commit(&lane->output.destination, steps);
}

/* False if the lane has failed, now or earlier. Consumes `error`, which may be NULL. */
static bool drain_lane(struct lane *lane, unsigned int steps, struct error *error)
{
	pthread_mutex_lock(&lane->lock);
	lane->failure = error_first(lane->failure, error);
	if (!lane->failure)
		lane->failure = drain_rings(lane, steps);

	bool works = !lane->failure;

	pthread_mutex_unlock(&lane->lock);
	return works;
}

/* Neither is worth failing for: a cpuset may forbid those CPUs. */
static void settle_thread(const struct lane *lane)
{
	const number_set *cpus = &lane->cpus->affinity;
	struct sched_param priority = { .sched_priority =
						(int)lane->all->options->realtime_priority };
	size_t count = *vector_last(cpus) + 1, size = CPU_ALLOC_SIZE(count);
	AUTO_FREE cpu_set_t *set = calloc(1, size);

	if (priority.sched_priority)
		sched_setscheduler(0, SCHED_FIFO | SCHED_RESET_ON_FORK, &priority);
	if (!set)
		return;
	vector_for_each(cpu, cpus)
		CPU_SET_S(*cpu, size, set);
	if (sched_setaffinity(0, size, set) < 0)
		log_verbose(lane->all->options->log, "a thread may not run on CPU %" PRIu32,
			    cpus->items[0]);
}

static void *run_lane(void *argument)
{
	struct lane *lane = argument;
	size_t count = lane->rings.count;
	AUTO_FREE struct pollfd *polled = calloc(count + 1, sizeof(*polled));
	struct error *error = polled ? NULL : error_no_memory();

	settle_thread(lane);
	while (drain_lane(lane, 0, error) && polled && !polled[count].revents) {
		bool any_left = false;

		for (size_t i = 0; i < count; i++)
			polled[i] = ring_prepare_wait(lane->rings.items[i]);
		polled[count] = (struct pollfd){ lane->all->stop_fd, POLLIN };
		error = host_poll(polled, count + 1, NEVER);
		for (size_t i = 0; i < count; i++)
			any_left |= ring_skip_ended(lane->rings.items[i], &polled[i]);
		lane->has_ended = !any_left;
	}
	return NULL;
}

static struct error *open_lane(struct lane *lane, const char *directory)
{
	CLEANUP(arena_deinit) struct arena arena = {};
	struct lanes *lanes = lane->all;
	const struct rings *rings = sampler_rings(lanes->sampler);
	struct output_options options = {
		.path = arena_format(&arena, "%s/data.%td", directory, lane - lanes->list.items),
		.compression_level = lanes->options->output.compression_level,
		.is_bare = true,
	};
	struct writer *writer;

	TRY_ALLOC(options.path);
	file_close(&lane->reserved_fd);
	TRY(output_open(&lane->output, &options));
	TRY(output_writer(&lane->output, &writer));
	TRY(writer_begin(writer));
	lane->destination.write = write_lane;
	for (size_t i = 0; i < rings->list.count; i++) {
		if (number_set_has(&lane->cpus->drained, rings->list.items[i].cpu))
			TRY_ALLOC(vector_push(&lane->rings, sampler_lend(lanes->sampler, i)));
	}
	lane->has_ended = !lane->rings.count;
	return NULL;
}

struct error *lanes_start(struct lanes *lanes, struct sampler *sampler, const char *directory)
{
	lanes->sampler = sampler;
	vector_for_each(lane, &lanes->list) {
		TRY(open_lane(lane, directory));

		int errnum = pthread_create(&lane->thread, NULL, run_lane, lane);

		if (errnum)
			return error_os(errnum, "cannot start a thread");
		lane->runs = true;
	}
	return NULL;
}

struct error *lanes_drain(struct lanes *lanes, bool flush)
{
	vector_for_each(lane, &lanes->list) {
		/* lanes_finish() tells why. */
		if (!drain_lane(lane, flush ? COMMIT_FLUSH : 0, NULL))
			return error_stop();
	}
	return NULL;
}

bool lanes_have_ended(const struct lanes *lanes)
{
	vector_for_each(lane, &lanes->list) {
		if (!lane->has_ended)
			return false;
	}
	return true;
}

u64 lanes_size(const struct lanes *lanes)
{
	u64 size = 0;

	vector_for_each(lane, &lanes->list)
		size += lane->output.size;
	return size;
}

void lanes_add_compression(const struct lanes *lanes, struct writer_totals *totals)
{
	vector_for_each(lane, &lanes->list) {
		if (!lane->output.writer)
			continue;

		struct writer_totals own = writer_totals(lane->output.writer);

		totals->before_compression += own.before_compression;
		totals->after_compression += own.after_compression;
	}
}

struct error *lanes_finish(struct lanes *lanes)
{
	struct error *error = NULL;

	stop_threads(lanes);
	vector_for_each(lane, &lanes->list) {
		if (lane->output.writer)
			error = error_first(error, output_finish(&lane->output));
		if (lane->failure && lane->failure->code != ERROR_STOP)
			error = error_first(error, TAKE(lane->failure));
		/* What a failed lane has left in its rings would only fail again. */
		vector_for_each(ring, &lane->rings)
			(*ring)->is_lent = lane->failure || error;
		if (lanes->sampler)
			sampler_add_totals(lanes->sampler, &lane->totals);
	}
	return error;
}
