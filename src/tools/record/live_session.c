#include "tools/record/live_session.h"

#include <sched.h>

#include "events/describe/describe.h"
#include "formats/perfdata/counting.h"
#include "formats/perfdata/feed.h"

/* Records are gathered for this long, so that the session's threads are not woken for each. */
#define DELIVERY_INTERVAL (10 * NSEC_PER_MSEC)
#define IDS_PER_RECORD 8000

bool live_session_added(const struct record *record)
{
	return record->type == RECORD_ATTR || record->type == RECORD_FEATURE ||
	       record->type == RECORD_EVENT_UPDATE || record->type == RECORD_FINISHED_INIT ||
	       record->type == RECORD_FINISHED_ROUND;
}

static void compose_empty(struct composer *out, enum record_type type)
{
	compose_end(out, compose_begin(out, type, 0));
}

/* An event with more IDs than a record holds is defined several times. A lone one needs none. */
static void compose_event(struct composer *out, const struct event *event, bool is_alone)
{
	size_t count = is_alone ? 0 : event->ids.count, next = 0;

	do {
		size_t begun = compose_begin(out, RECORD_ATTR, 0);

		compose_attr(out, event->raw_attr, event->raw_attr.size);
		for (size_t end = MIN(count, next + IDS_PER_RECORD); next < end; next++)
			compose_u64(out, event->ids.items[next]);
		compose_end(out, begun);
	} while (next < count);
	if (count || is_alone)
		compose_event_text(out, count ? event->ids.items[0] : 0, UPDATE_NAME, event->name);
}

static void compose_opening(struct composer *out, const struct live_session *live)
{
	compose_u64(out, FILE_MAGIC);
	compose_u64(out, PIPE_HEADER_SIZE);
	vector_for_each(event, &live->events->list)
		compose_event(out, *event, live->events->list.count == 1);
	describe_host(live->host, out);
	compose_empty(out, RECORD_FINISHED_INIT);
}

static void *run_session(void *context)
{
	struct live_session *live = context;
	struct session *session = NULL;

	/* The work is in no hurry, so its threads do not preempt what is being measured. */
	if (sched_getscheduler(0) == SCHED_OTHER)
		sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){});
	live->failure =
		session_open("the recording", &live->options, &session) ?:
			(live->run ? live->run(live, &session) : session_run(session, live->view));
	session_close(session);
	return NULL;
}

static struct error *begin_part(struct live_session *live)
{
	TRY(feed_create(&live->feed));
	live->options.recording.feed = live->feed;
	compose_opening(&live->gathered, live);

	int failure = pthread_create(&live->thread, NULL, run_session, live);

	if (!failure)
		return NULL;
	feed_destroy(TAKE(live->feed));
	return error_os(failure, "cannot start a thread");
}

static struct error *deliver(struct live_session *live)
{
	struct bytes records = buffer_bytes(&live->gathered.out);

	live->gathered.out.size = 0;
	TRY(composer_check(&live->gathered));
	return records.size ? feed_write(live->feed, records) : NULL;
}

static struct error *end_part(struct live_session *live)
{
	struct error *error = deliver(live);

	feed_close(live->feed);
	pthread_join(live->thread, NULL);
	feed_destroy(TAKE(live->feed));
	return error_first(error, atomic_exchange(&live->failure, NULL));
}

static struct error *write_records(struct destination *destination, struct bytes records)
{
	struct live_session *live = container_of(destination, struct live_session, destination);

	if (!live->feed)
		TRY(begin_part(live));
	buffer_append(&live->gathered.out, records.data, records.size);
	live->round_is_open = true;
	return NULL;
}

static struct error *commit(struct destination *destination, unsigned int steps)
{
	struct live_session *live = container_of(destination, struct live_session, destination);
	u64 now = host_clock(CLOCK_MONOTONIC);

	if (!live->feed)
		return NULL;
	if (steps & COMMIT_END_PART || live->failure)
		return end_part(live);
	live->round_is_open &= !(steps & COMMIT_END_ROUND);
	/* A flush after a pass that brought nothing ends one more round, which releases all. */
	if (steps & COMMIT_END_ROUND || (steps & COMMIT_FLUSH && !live->round_is_open))
		compose_empty(&live->gathered, RECORD_FINISHED_ROUND);
	if (!(steps & COMMIT_FLUSH) && now < live->next_delivery)
		return NULL;
	live->next_delivery = now + DELIVERY_INTERVAL;
	return deliver(live);
}

void live_session_init(struct live_session *live)
{
	live->destination = (struct destination){ write_records, commit };
}

void live_session_deinit(struct live_session *live)
{
	if (live->feed)
		error_destroy(end_part(live));
	composer_deinit(&live->gathered);
}
