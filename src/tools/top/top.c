#include "tools/top/top.h"

#include <sys/stat.h>

#include "tools/record/consumer.h"
#include "tools/record/live_session.h"
#include "tools/top/history.h"

/* A session is replaced at whichever of these comes first. */
#define SESSION_REFRESHES 30
#define SESSION_SECONDS 60

/* A session with what it counts. */
struct generation {
	struct session *session;
	struct collector *collector;
	struct timespec began; /* by the clock of files' times */
	unsigned int refreshes;
	bool is_replaced;
};

struct top {
	const struct top_options *options;
	struct recorder *recorder;
	struct record_consumer consumer;
	struct destination counter;	       /* of the samples on their way to the session */
	_Atomic u64 samples, in_kernel, exact; /* since the last refresh */
	struct live_session live;
	pthread_t thread;
	struct error *failure; /* the recorder's */
	atomic_bool ended;

	/* The session's thread hands each generation over, and is done with all those before it. */
	pthread_mutex_t lock;
	pthread_cond_t changed;
	VECTOR(struct generation) arrived;

	struct generation current;
	struct top_history history;
	u64 last_refresh, lost;
};

static void generation_deinit(struct generation *generation)
{
	collector_destroy(TAKE(generation->collector));
	session_close(TAKE(generation->session));
}

static struct error *hand_over(struct top *top, struct generation generation)
{
	pthread_mutex_lock(&top->lock);

	bool added = vector_push(&top->arrived, generation);

	pthread_cond_signal(&top->changed);
	pthread_mutex_unlock(&top->lock);
	return added ? NULL : error_no_memory();
}

static struct error *run_generation(struct live_session *live, struct session **session)
{
	struct top *top = container_of(live, struct top, live);
	CLEANUP(generation_deinit) struct generation generation = { .session = TAKE(*session) };
	struct profile_options detail = {};

	clock_gettime(CLOCK_REALTIME_COARSE, &generation.began);
	TRY(top->options->choose_detail(top->options->context, generation.session->recording,
					&detail));
	detail.live = true;
	TRY(collector_create(generation.session, &detail, &generation.collector));
	TRY(hand_over(top, generation));
	generation.session = NULL;
	return collector_run(TAKE(generation.collector));
}

static void begin_part(struct record_consumer *consumer, const struct host *host,
		       const struct events *events, struct held_files *held)
{
	struct live_session *live = &container_of(consumer, struct top, consumer)->live;

	live->host = host;
	live->events = events;
	live->options.symbols.held = held;
}

static struct error *count_samples(struct destination *counter, struct bytes records)
{
	struct top *top = container_of(counter, struct top, counter);
	struct top_interval seen = {};
	struct record record;

	for (struct bytes rest = records; records_next(&rest, top->live.events, &record);) {
		if (record.type != RECORD_SAMPLE)
			continue;
		seen.samples++;
		seen.in_kernel += record_cpu_mode(&record) == CPU_MODE_KERNEL;
		seen.exact += (record.misc & MISC_EXACT_IP) != 0;
	}
	top->samples += seen.samples;
	top->in_kernel += seen.in_kernel;
	top->exact += seen.exact;
	return destination_write(&top->live.destination, records);
}

static struct error *commit(struct destination *counter, unsigned int steps)
{
	return destination_commit(&container_of(counter, struct top, counter)->live.destination,
				  steps);
}

static void *record(void *context)
{
	struct top *top = context;
	struct record_outcome outcome = {};

	top->failure = recorder_run(top->recorder, &outcome);
	pthread_mutex_lock(&top->lock);
	top->ended = true;
	pthread_cond_signal(&top->changed);
	pthread_mutex_unlock(&top->lock);
	return NULL;
}

struct error *top_start(const struct top_options *options, struct top **result)
{
	AUTO_FREE struct top *top = malloc(sizeof(*top));

	TRY_ALLOC(top);
	*top = (struct top){ .options = options,
			     .consumer = { &top->counter, begin_part },
			     .counter = { count_samples, commit },
			     .live = { .options = options->session, .run = run_generation },
			     .lock = PTHREAD_MUTEX_INITIALIZER,
			     .changed = PTHREAD_COND_INITIALIZER,
			     .last_refresh = host_clock(CLOCK_MONOTONIC) };
	live_session_init(&top->live);
	options->record->consumer = &top->consumer;
	TRY(recorder_create(options->record, &top->recorder));

	int failure = pthread_create(&top->thread, NULL, record, top);

	if (failure) {
		recorder_destroy(top->recorder);
		return error_os(failure, "cannot start a thread");
	}
	pthread_mutex_lock(&top->lock);
	while (!top->arrived.count && !top->ended)
		pthread_cond_wait(&top->changed, &top->lock);

	bool began = top->arrived.count;

	pthread_mutex_unlock(&top->lock);
	if (!began)
		return top_stop(TAKE(top)) ?: error_stop();
	*result = TAKE(top);
	return NULL;
}

bool top_has_ended(const struct top *top)
{
	return top->ended;
}

static struct error *retire_current(struct top *top)
{
	CLEANUP(generation_deinit) struct generation ended = top->current;
	CLEANUP(profile_deinit) struct profile profile = {};

	top->current = (struct generation){};
	if (!ended.collector)
		return NULL;
	TRY(collector_snapshot(ended.collector, &profile));
	return top_history_add(&top->history, &profile);
}

static struct error *take_arrivals(struct top *top)
{
	struct error *error = NULL;

	pthread_mutex_lock(&top->lock);
	vector_for_each(generation, &top->arrived) {
		error = error_first(error, retire_current(top));
		top->current = *generation;
	}
	top->arrived.count = 0;
	pthread_mutex_unlock(&top->lock);
	return error;
}

static bool changed_since(const char *path, struct timespec moment)
{
	struct stat status;

	return stat(path, &status) == 0 &&
	       (COMPARE(status.st_mtim.tv_sec, moment.tv_sec) ?:
			COMPARE(status.st_mtim.tv_nsec, moment.tv_nsec)) >= 0;
}

/* Whether generated code lacks names that its runtime may have written down meanwhile. */
static bool has_news_of_code(const struct profile *profile, struct timespec since)
{
	AUTO_FREE bool *checked = calloc(profile->mappings.count + 1, sizeof(*checked));

	vector_for_each(location, &profile->locations) {
		const struct profile_mapping *mapping = location_mapping(profile, location);

		if (!checked || !location->reason || !mapping || mapping->kind != OBJECT_JIT ||
		    checked[location->mapping])
			continue;
		checked[location->mapping] = true;
		if (changed_since(mapping->object->identity.path, since))
			return true;
	}
	return false;
}

static void consider_replacing(struct top *top, const struct profile *profile)
{
	struct generation *current = &top->current;

	if (current->is_replaced)
		return;
	current->is_replaced = ++current->refreshes >= SESSION_REFRESHES ||
			       time(NULL) - current->began.tv_sec >= SESSION_SECONDS ||
			       has_news_of_code(profile, current->began);
	top->consumer.wants_new_part = current->is_replaced;
}

static struct top_interval end_interval(struct top *top)
{
	u64 now = host_clock(CLOCK_MONOTONIC);
	struct top_interval interval = { now - top->last_refresh };

	interval.in_kernel = atomic_exchange(&top->in_kernel, 0);
	interval.exact = atomic_exchange(&top->exact, 0);
	interval.samples = atomic_exchange(&top->samples, 0);
	interval.lost_in_all = top->consumer.lost;
	interval.lost = interval.lost_in_all - top->lost;
	top->last_refresh = now;
	top->lost = interval.lost_in_all;
	return interval;
}

struct error *top_refresh(struct top *top, double decay, struct profile *profile,
			  const struct session **session, struct top_interval *interval)
{
	TRY(take_arrivals(top));
	TRY(collector_snapshot(top->current.collector, profile));
	TRY(collector_decay(top->current.collector, decay));
	consider_replacing(top, profile);
	TRY(top_history_merge_into(&top->history, profile));
	top_history_decay(&top->history, decay);
	*session = top->current.session;
	*interval = end_interval(top);
	return NULL;
}

struct error *top_stop(struct top *top)
{
	if (!top)
		return NULL;
	top->consumer.wants_end = true;
	pthread_join(top->thread, NULL);
	live_session_deinit(&top->live);
	vector_for_each(generation, &top->arrived)
		generation_deinit(generation);
	vector_deinit(&top->arrived);
	generation_deinit(&top->current);
	top_history_deinit(&top->history);
	recorder_destroy(top->recorder);

	struct error *failure = top->failure;

	free(top);
	return failure;
}
