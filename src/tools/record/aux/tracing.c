#include "tools/record/aux/tracing.h"

#include <unistd.h>

#include "events/host/system_file.h"
#include "events/open.h"

#define PRIVILEGED_AREA_SIZE (4 * MIB)
#define UNPRIVILEGED_AREA_SIZE (128 * KIB)
/* We are woken when this part of an area is full. */
#define WAKE_FRACTION 4
#define USUAL_SAMPLING_PERIOD 4096

static const struct tracer *tracer_of(const struct selected_event *event)
{
	static const struct tracer *const tracers[] = { &intel_pt_tracer, &intel_bts_tracer,
							&coresight_tracer, &spe_tracer };

	for (size_t i = 0; event->pmu && i < ARRAY_SIZE(tracers); i++) {
		if (starts_with(event->pmu->name, tracers[i]->pmu_prefix))
			return tracers[i];
	}
	return NULL;
}

static struct error *choose_period(const struct tracing *tracing,
				   const struct sampling_options *sampling)
{
	struct selected_event *event = tracing->setup.event;
	u64 *period = &event->overrides.period;

	if (event->overrides.frequency ||
	    (tracing->tracer->samples && sampling->frequency && !*period))
		return error_create(ERROR_USAGE, "it has no frequency");
	if (!tracing->tracer->samples)
		*period = 1;
	else if (!*period)
		*period = sampling->period ?:
				  (u64)system_number(USUAL_SAMPLING_PERIOD, "%s/caps/min_interval",
						     event->pmu->path);
	return NULL;
}

static struct error *configure_event(const struct tracing *tracing,
				     const struct sampling_options *sampling)
{
	struct selected_event *event = tracing->setup.event;

	if (tracing->setup.snapshots && !tracing->tracer->takes_snapshots)
		return error_create(ERROR_USAGE, "only intel_pt and cs_etm take snapshots");
	TRY(choose_period(tracing, sampling));
	event->plain_samples = event->traces = true;
	event->attr.aux_watermark = MIN(tracing->area_size / WAKE_FRACTION, UINT32_MAX);
	return tracing->tracer->configure(&tracing->setup);
}

/* Any task can patch the kernel's code, so this event follows none in particular. */
static struct error *watch_text_pokes(struct selection *selection)
{
	struct selected_event *watcher;

	TRY(selection_add(selection, "dummy:u"));
	watcher = *vector_last(&selection->events);
	watcher->side_band_only = watcher->system_wide = watcher->plain_samples = true;
	watcher->overrides.period = 1;
	watcher->overrides.flags |= ATTR_TEXT_POKE | ATTR_KSYMBOL;
	return NULL;
}

static struct error *add_side_band(const struct tracing *tracing, struct selection *selection,
				   const struct sampling_options *sampling)
{
	const struct trace_setup *setup = &tracing->setup;
	bool traces_kernel =
		!(setup->event->attr.flags & ATTR_EXCLUDE_KERNEL) && !sampling->all_user;
	struct selected_event *tracker;

	/* The traced event cannot track: the kernel stops it whenever its area is full. */
	TRY(selection_add_tracker(selection, &tracker));
	if (tracing->tracer->needs_switches && traces_per_cpu(setup))
		tracker->overrides.flags |= ATTR_CONTEXT_SWITCH;
	if (tracing->tracer->needs_text_pokes && traces_kernel && traces_per_cpu(setup) &&
	    geteuid() == 0)
		TRY(watch_text_pokes(selection));
	vector_for_each(event, &selection->events)
		(*event)->overrides.fields |= SAMPLE_IDENTIFIER | SAMPLE_CPU;
	return NULL;
}

struct error *tracing_select(struct tracing *tracing, struct selection *selection,
			     const struct target *target, const struct record_options *options)
{
	struct trace_setup *setup = &tracing->setup;

	vector_for_each(event, &selection->events) {
		if (!tracer_of(*event))
			continue;
		if (tracing->tracer)
			return error_create(ERROR_USAGE, "%s and %s: a recording holds one trace",
					    setup->event->name, (*event)->name);
		tracing->tracer = tracer_of(*event);
		*setup = (struct trace_setup){ *event, selection->host, target,
					       options->snapshots.enabled };
	}
	if (!tracing->tracer && (options->snapshots.enabled || options->aux_size))
		return error_create(
			ERROR_USAGE,
			"snapshots and a size for trace buffers need an event that traces");
	if (!tracing->tracer)
		return NULL;
	tracing->area_size = options->aux_size	    ?:
				     geteuid() == 0 ? PRIVILEGED_AREA_SIZE :
						      UNPRIVILEGED_AREA_SIZE;
	TRY(error_wrap(configure_event(tracing, &options->sampling), "%s", setup->event->name));
	return add_side_band(tracing, selection, &options->sampling);
}

struct error *tracing_find_areas(struct tracing *tracing, const struct rings *rings)
{
	vector_for_each(ring, &rings->list) {
		struct aux_area area = { ring->page,	 ring->aux.data,
					 ring->aux.size, ring - rings->list.items,
					 ring->cpu,	 ring->tid };

		if (area.size)
			TRY_ALLOC(vector_push(&tracing->areas, area));
	}
	return NULL;
}

void tracing_deinit(struct tracing *tracing)
{
	vector_deinit(&tracing->areas);
}

struct error *tracing_describe(const struct tracing *tracing, const struct counter_clock *clock,
			       struct composer *out)
{
	size_t begun;

	if (!tracing->tracer)
		return NULL;
	begun = compose_begin(out, RECORD_AUXTRACE_INFO, 0);
	compose_u32(out, tracing->tracer->type);
	compose_u32(out, 0);
	TRY(tracing->tracer->describe(&tracing->setup, clock, out));
	compose_end(out, begun);
	return NULL;
}

/* The kernel stops an event whose area is full, and leaves it so. */
static struct error *restart(const struct tracing *tracing, const struct aux_area *area)
{
	const struct selected_event *event = tracing->setup.event;

	vector_for_each(instance, &event->instances) {
		if (area->cpu >= 0 ? instance->cpu == area->cpu : instance->tid == area->tid)
			TRY(event_instance_enable(event, instance, true));
	}
	return NULL;
}

struct error *tracing_drain(struct tracing *tracing, struct output *output, bool *wrote)
{
	struct writer *writer;

	vector_for_each(area, &tracing->areas) {
		if (tracing->setup.snapshots || aux_area_head(area) == area->saved)
			continue;
		*wrote = true;
		TRY(output_writer(output, &writer));
		TRY(aux_area_drain(area, writer));
		if (!tracing->setup.event->paused)
			TRY(restart(tracing, area));
	}
	return NULL;
}

struct error *tracing_snapshot(struct tracing *tracing, struct output *output)
{
	struct writer *writer;

	if (!tracing->setup.snapshots)
		return NULL;
	TRY(event_enable(tracing->setup.event, false));
	TRY(output_writer(output, &writer));
	vector_for_each(area, &tracing->areas)
		TRY(aux_area_snapshot(area, tracing->tracer->head_wraps, writer));
	return tracing->setup.event->paused ? NULL : event_enable(tracing->setup.event, true);
}
