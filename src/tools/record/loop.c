#include <errno.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/text.h"
#include "tools/record/state.h"

/* All that the kernel has written is in the file this much later, whatever then happens to us. */
#define FLUSH_INTERVAL (200 * NSEC_PER_MSEC)
/* After each ring the doorbell rests this long, which bounds its cost in a storm of execs. */
#define DOORBELL_REST NSEC_PER_MSEC
#define NEVER UINT64_MAX

enum {
	POLL_SIGNALS,
	POLL_CONTROL,
	POLL_FIRST_RING,
};

/* Times are on the monotonic clock. */
struct loop {
	struct recorder *recorder;
	struct pollfd *polled; /* as the enum says, and then the doorbell's rings */
	u64 started, now;
	u64 next_flush, next_switch, doorbell_resumes;
	size_t toggles_done;
	bool wants_switch, wants_snapshot, done;
};

int recorder_take_signal(const struct recorder *recorder)
{
	struct signalfd_siginfo info;

	while (read(recorder->options->signal_fd, &info, sizeof(info)) == sizeof(info)) {
		if (info.ssi_signo != SIGPIPE && info.ssi_signo != SIGXFSZ)
			return info.ssi_signo;
	}
	return 0;
}

static void obey_signals(struct loop *loop)
{
	struct recorder *recorder = loop->recorder;

	for (int signal; (signal = recorder_take_signal(recorder));) {
		if (signal == SIGUSR2) {
			loop->wants_switch |= recorder->options->switching.on_signal;
			loop->wants_snapshot = true;
		} else if (signal != SIGCHLD) {
			recorder->outcome.signal = signal;
		}
	}
	loop->done |= recorder->outcome.signal || workload_has_ended(&recorder->workload);
}

static struct error *switch_sampling(struct recorder *recorder, const char *name, bool enabled)
{
	TRY(recorder_enable(recorder, name, enabled));
	log_note(recorder->options->log, "%s %s", name ?: "events",
		 enabled ? "enabled" : "disabled");
	return NULL;
}

static struct error *obey_command(struct loop *loop, const char *line)
{
	struct text rest = text_from_string(line), verb = text_word(&rest);
	const char *name = text_length(text_trim(rest)) ? text_trim(rest).at : NULL;

	if (text_equals(verb, "enable") || text_equals(verb, "disable"))
		return switch_sampling(loop->recorder, name, text_equals(verb, "enable"));
	if (text_equals(verb, "snapshot") && loop->recorder->options->snapshots.enabled)
		return tracing_snapshot(&loop->recorder->tracing, &loop->recorder->output);
	if (text_equals(verb, "stop"))
		loop->done = true;
	else if (!text_equals(verb, "ping"))
		log_warning(loop->recorder->options->log,
			    "--control: '%s' is not enable, disable, stop or ping", line);
	return NULL;
}

static struct error *obey_commands(struct loop *loop)
{
	for (const char *line; (line = control_next(&loop->recorder->control));) {
		TRY(obey_command(loop, line));
		control_acknowledge(&loop->recorder->control);
	}
	return NULL;
}

static u64 next_toggle(const struct loop *loop)
{
	const struct pause_options *pausing = &loop->recorder->options->pausing;

	if (loop->toggles_done == pausing->toggles.count)
		return NEVER;
	return loop->started + pausing->toggles.items[loop->toggles_done];
}

static size_t add_polled(struct pollfd *polled, const struct rings *rings)
{
	for (size_t i = 0; i < rings->list.count; i++)
		polled[i] =
			(struct pollfd){ .fd = ring_fd(&rings->list.items[i]), .events = POLLIN };
	return rings->list.count;
}

/* Moves on from the events whose tasks have all ended. False if that leaves none. */
static bool skip_ended(const struct pollfd *polled, struct rings *rings)
{
	bool any_left = false;

	vector_for_each(ring, &rings->list) {
		ring->watched += !!(polled++->revents & (POLLHUP | POLLERR));
		any_left |= ring_fd(ring) >= 0;
	}
	return any_left;
}

static struct error *wait_for_work(struct loop *loop)
{
	struct recorder *recorder = loop->recorder;
	bool rests = loop->now < loop->doorbell_resumes;
	u64 deadline = MIN(MIN(loop->next_flush, loop->next_switch), next_toggle(loop));
	size_t count = POLL_FIRST_RING;

	loop->polled[POLL_SIGNALS] = (struct pollfd){ recorder->options->signal_fd, POLLIN, 0 };
	loop->polled[POLL_CONTROL] = (struct pollfd){ recorder->control.fd, POLLIN, 0 };
	count += add_polled(loop->polled + count, &recorder->rings);

	struct pollfd *doorbells = loop->polled + count;
	size_t doorbell_count = add_polled(doorbells, &recorder->doorbell_rings);

	if (rests)
		deadline = MIN(deadline, loop->doorbell_resumes);

	u64 wait = deadline - MIN(deadline, loop->now);

	if (poll(loop->polled, count + (rests ? 0 : doorbell_count),
		 (wait + NSEC_PER_MSEC - 1) / NSEC_PER_MSEC) < 0 &&
	    errno != EINTR)
		return error_os(errno, "poll");
	loop->now = host_clock(CLOCK_MONOTONIC);
	recorder->outcome.wakeups++;
	for (size_t i = 0; i < doorbell_count; i++) {
		if (doorbells[i].revents & POLLIN)
			loop->doorbell_resumes = loop->now + DOORBELL_REST;
	}
	skip_ended(doorbells, &recorder->doorbell_rings);
	/* A command's end is told by SIGCHLD, which comes a little later and brings its status. */
	if (!skip_ended(loop->polled + POLL_FIRST_RING, &recorder->rings) &&
	    recorder->target.kind == TARGET_TASKS)
		loop->done = true;
	return NULL;
}

static void plan_switch(struct loop *loop)
{
	u64 interval = loop->recorder->options->switching.interval;

	loop->wants_switch = false;
	loop->next_switch = interval ? loop->now + interval : NEVER;
}

static struct error *switch_file(struct loop *loop)
{
	struct recorder *recorder = loop->recorder;

	plan_switch(loop);
	capture_settle(recorder->capture, false);
	TRY(recorder_finish_file(recorder));
	capture_begin_file(recorder->capture);
	TRY(recorder_begin_file(recorder));
	return recorder_synthesize_tasks(recorder);
}

static struct error *obey_limits(struct loop *loop)
{
	struct recorder *recorder = loop->recorder;
	const struct record_options *options = recorder->options;
	u64 size = recorder->output.size;

	if (options->max_size && recorder->outcome.size + size >= options->max_size) {
		log_note(options->log, "the recording has reached --max-size, and ends");
		loop->done = true;
	}
	loop->wants_switch |= loop->now >= loop->next_switch ||
			      (options->switching.size && size >= options->switching.size);
	return loop->wants_switch && !loop->done ? switch_file(loop) : NULL;
}

static struct error *take_turn(struct loop *loop)
{
	TRY(wait_for_work(loop));

	bool flush =
		loop->now >= loop->next_flush || loop->recorder->options->sampling.no_buffering;

	if (flush)
		loop->next_flush = loop->now + FLUSH_INTERVAL;
	TRY(recorder_drain(loop->recorder, flush));
	if (loop->polled[POLL_SIGNALS].revents)
		obey_signals(loop);
	if (loop->wants_snapshot)
		TRY(tracing_snapshot(&loop->recorder->tracing, &loop->recorder->output));
	loop->wants_snapshot = false;
	if (loop->polled[POLL_CONTROL].revents)
		TRY(obey_commands(loop));
	while (loop->now >= next_toggle(loop))
		TRY(switch_sampling(loop->recorder, NULL, ++loop->toggles_done % 2));
	return obey_limits(loop);
}

struct error *recorder_loop(struct recorder *recorder)
{
	AUTO_FREE struct pollfd *polled = calloc(POLL_FIRST_RING + recorder->rings.list.count +
							 recorder->doorbell_rings.list.count,
						 sizeof(*polled));
	struct loop loop = { .recorder = recorder, .polled = polled };

	TRY_ALLOC(polled);
	loop.next_flush = loop.started = loop.now = host_clock(CLOCK_MONOTONIC);
	plan_switch(&loop);
	while (!loop.done)
		TRY(take_turn(&loop));
	return NULL;
}
