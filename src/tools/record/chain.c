#include "tools/record/chain.h"

#include "store/held_files.h"

/* NULL if all CPUs count. */
static const number_set *chosen_cpus(const struct target *target)
{
	return target_is_cpus(target) && !target->has_all_cpus ? &target->cpus : NULL;
}

static bool mappings_have_times(const struct selection *selection)
{
	vector_for_each(event, &selection->events) {
		if ((*event)->tracks && !((*event)->attr.sample_type & SAMPLE_TIME))
			return false;
	}
	return true;
}

static struct error *add_unwinding(struct record_chain *chain, const struct chain_parts *parts)
{
	const struct record_options *options = parts->options;

	struct unwinding_options unwinding = {
		.log = options->log,
		.selection = parts->selection,
		.events = parts->events,
		.symbols = { .build_id_directory = options->cache,
			     .held = chain->held,
			     .no_demangle = true },
		.keeps_registers = options->sampling.user_registers,
		.misses_cpus = chosen_cpus(parts->target),
	};

	TRY(unwinding_stage_create(&unwinding, chain->destination, &chain->unwinding));
	chain->destination = unwinding_stage_destination(chain->unwinding);
	chain->written = unwinding_stage_events(chain->unwinding);
	return NULL;
}

static void add_stages_after_unwinding(struct record_chain *chain, const struct chain_parts *parts)
{
	const struct supervisor_options *supervision = &parts->options->supervision;

	off_cpu_stage_init(&chain->off_cpu, chain->destination);
	if (parts->options->waiting == WAITING_OFF_CPU)
		chain->destination = &chain->off_cpu.destination;
	thinning_stage_init(&chain->thinning, chain->destination);
	chain->destination = &chain->thinning.destination;
	coverage_stage_init(&chain->coverage, chain->destination);
	chain->coverage.cpus = chosen_cpus(parts->target);
	chain->coverage.is_paused = supervision->pausing.starts_paused;
	if (chain->coverage.cpus || chain->coverage.is_paused || supervision->control)
		chain->destination = &chain->coverage.destination;
}

static struct error *add_waiting_and_unwinding(struct record_chain *chain,
					       const struct chain_parts *parts)
{
	add_stages_after_unwinding(chain, parts);
	TRY(add_unwinding(chain, parts));

	const struct event *switches =
		events_find(chain->written, parts->switches->instances.items[0].id);
	struct wait_watcher_options watcher = { parts->options->log, parts->selection,
						parts->switches,     parts->events,
						chain->unwinding,    &chain->coverage };

	chain->coverage.events = chain->thinning.events = chain->written;
	chain->coverage.switches = chain->thinning.switches = switches;
	off_cpu_stage_set_events(&chain->off_cpu, chain->written, switches);
	TRY(wait_watcher_create(&watcher, &chain->watcher));
	chain->destination = wait_watcher_destination(chain->watcher);
	return NULL;
}

/* From the output backwards. */
struct error *record_chain_build(struct record_chain *chain, const struct chain_parts *parts)
{
	const struct record_options *options = parts->options;
	struct capture_options capture = {
		.host = parts->selection->host,
		.log = options->log,
		.cache = options->cache,
		.ledger = options->lists_processes ? &chain->jit_ledger : NULL,
		/* An amendment finds its place by its time. */
		.amends = !options->sampling.no_build_id_mmap &&
			  mappings_have_times(parts->selection),
		/*
		 * By the time that overwritten samples are seen, their process may be gone. Those
		 * that are made up for blocked threads are never seen.
		 */
		.all_are_hit = options->all_build_ids || parts->has_trace ||
			       ((selection_overwrites(parts->selection) || options->waiting) &&
				!target_is_cpus(parts->target)),
	};

	chain->destination = parts->output;
	chain->written = parts->events;
	if (options->consumer || options->waiting || selection_needs_unwinding(parts->selection))
		TRY_ALLOC(chain->held = held_files_create());
	if (parts->lanes)
		chain->destination = lanes_end_chain(parts->lanes, chain->destination);
	if (options->waiting)
		TRY(add_waiting_and_unwinding(chain, parts));
	else if (selection_needs_unwinding(parts->selection))
		TRY(add_unwinding(chain, parts));
	capture.held = chain->held;
	TRY(capture_stage_init(&chain->capture_stage, &capture, parts->events, chain->destination));
	chain->destination = &chain->capture_stage.destination;
	if (parts->lanes)
		chain->destination = lanes_begin_chain(parts->lanes, chain->destination);
	return NULL;
}

void record_chain_finish(struct record_chain *chain)
{
	wait_watcher_destroy(TAKE(chain->watcher));
	unwinding_stage_destroy(TAKE(chain->unwinding));
	/* Last, since a runtime may write its map as it exits. */
	capture_stage_deinit(&chain->capture_stage);
}

void record_chain_deinit(struct record_chain *chain)
{
	record_chain_finish(chain);
	coverage_stage_deinit(&chain->coverage);
	thinning_stage_deinit(&chain->thinning);
	off_cpu_stage_deinit(&chain->off_cpu);
	jit_ledger_deinit(&chain->jit_ledger);
	held_files_destroy(TAKE(chain->held));
}
