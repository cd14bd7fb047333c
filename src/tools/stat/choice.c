#include "tools/stat/choice.h"

#include "events/groups.h"
#include "events/host/cgroups.h"

#define MSEC_PER_NSEC 1e-6

static struct error *add_operand(struct stat_choice *choice, const char *operand)
{
	if (!operand)
		return NULL;

	const char *name = stat_choice_operand(choice, operand);

	vector_for_each(event, &choice->selection.events) {
		if ((*event)->typed >= choice->users_names && strcmp((*event)->text, name) == 0)
			return NULL;
	}
	return selection_add(&choice->selection, name);
}

static struct error *add_metrics(struct stat_choice *choice, const struct stat_options *options)
{
	bool wants_defaults = !options->events.count && !options->metrics;

	choice->users_names = choice->selection.typed_count;
	for (const struct metric *metric = metrics; metric->name; metric++) {
		struct chosen_metric chosen = { metric, metric_is_named(metric, options->metrics) };

		if (!chosen.was_named &&
		    (metric->detail ? metric->detail > options->detail : !wants_defaults))
			continue;
		TRY_ALLOC(vector_push(&choice->metrics, chosen));
		TRY(add_operand(choice, metric->numerators[0]));
		TRY(add_operand(choice, metric->numerators[1]));
		TRY(add_operand(choice, metric->denominator));
	}
	return NULL;
}

/* "atom" also stands for cpu_atom. */
static const struct pmu *find_pmu(struct host *host, const char *name)
{
	return host_find_pmu(host, name) ?:
		       host_find_pmu(host, arena_format(&host->arena, "cpu_%s", name) ?: "");
}

static bool has_sibling_on(const struct selection *selection, const struct selected_event *event,
			   const struct pmu *pmu)
{
	vector_for_each(other, &selection->events) {
		if ((*other)->typed == event->typed && (*other)->pmu == pmu)
			return true;
	}
	return false;
}

static struct error *keep_to_pmu(struct selection *selection, const char *name)
{
	const struct pmu *pmu = find_pmu(selection->host, name);

	if (!pmu)
		return error_create(ERROR_USAGE, "this machine has no PMU named '%s'", name);
	for (size_t i = selection->events.count; i--;) {
		struct selected_event *event = selection->events.items[i];

		if (event->pmu != pmu && has_sibling_on(selection, event, pmu))
			selection_remove(selection, event);
	}
	return NULL;
}

static struct error *copy_into_cgroup(struct selection *selection, size_t count, const char *cgroup)
{
	struct selected_event *leader = NULL;

	for (size_t i = 0; i < count; i++) {
		const struct selected_event *model = selection->events.items[i];
		struct selected_event *copy =
			arena_copy(&selection->host->arena, model, sizeof(*model));

		TRY_ALLOC(copy && vector_push(&selection->events, copy));
		if (model->leader == model)
			leader = copy;
		copy->leader = leader;
		copy->cgroup = cgroup;
	}
	return NULL;
}

static struct error *repeat_for_cgroups(struct selection *selection, const char *patterns)
{
	AUTO_FREE cgroup_names cgroups = {};
	size_t count = selection->events.count;

	TRY(cgroups_find(selection->host, patterns, &cgroups));
	vector_for_each(event, &selection->events)
		(*event)->cgroup = cgroups.items[0];
	for (size_t i = 1; i < cgroups.count; i++)
		TRY(copy_into_cgroup(selection, count, cgroups.items[i]));
	return NULL;
}

static bool is_clock(const struct attr *attr)
{
	return attr->type == EVENT_SOFTWARE &&
	       (attr->config == SOFTWARE_CPU_CLOCK || attr->config == SOFTWARE_TASK_CLOCK);
}

static void configure(struct selected_event *event, const struct selection *selection,
		      const struct stat_options *options, const struct target *target)
{
	struct attr *attr = &event->attr;
	bool follows_tasks = !target_is_cpus(target) && !(event->pmu && event->pmu->is_uncore);

	attr->sample_period = attr->sample_type = 0;
	attr->read_format = READ_ID | READ_TIME_ENABLED | READ_TIME_RUNNING;
	/* A group is read at once, so that its counts are of the same moment. */
	if (selection_group_size(selection, event) > 1)
		attr->read_format |= READ_GROUP;
	if (follows_tasks && !options->no_inherit)
		attr->flags |= ATTR_INHERIT;
	if (event->leader == event)
		attr->flags |= ATTR_DISABLED;
	if (event->leader == event && follows_tasks && target->kind == TARGET_COMMAND &&
	    !options->supervision.pausing.starts_paused)
		attr->flags |= ATTR_ENABLE_ON_EXEC;
	attr->flags = (attr->flags | event->overrides.flags) & ~event->overrides.cleared_flags;
	if (options->all_user || options->all_kernel)
		event_keep_to_level(event, options->all_user);
	if (is_clock(attr))
		event->unit = (struct count_unit){ "msec", MSEC_PER_NSEC };
}

static bool all_are_uncore(const struct selection *selection)
{
	bool any = false;

	vector_for_each(event, &selection->events) {
		if (!(*event)->timer && !((*event)->pmu && (*event)->pmu->is_uncore))
			return false;
		any |= !(*event)->timer;
	}
	return any;
}

struct error *stat_choice_init(struct stat_choice *choice, const struct stat_options *options,
			       struct target *target, struct host *host)
{
	struct selection *selection = &choice->selection;

	*choice = (struct stat_choice){ .selection = { .host = host, .counts = true },
					.clock = target_is_cpus(target) ? "cpu-clock" :
									  "task-clock" };
	if (options->no_events)
		return NULL;
	if (options->events.count)
		TRY(selection_add_requests(selection, &options->events, NULL));
	TRY(add_metrics(choice, options));
	if (options->only_pmu)
		TRY(keep_to_pmu(selection, options->only_pmu));
	if (options->target.cgroups)
		TRY(selection_assign_cgroups(selection, options->target.cgroups));
	if (options->each_cgroup)
		TRY(repeat_for_cgroups(selection, options->each_cgroup));
	if (target->kind == TARGET_COMMAND && all_are_uncore(selection))
		target->kind = TARGET_CPUS;
	vector_for_each(event, &selection->events)
		configure(*event, selection, options, target);
	return NULL;
}

void stat_choice_deinit(struct stat_choice *choice)
{
	selection_deinit(&choice->selection);
	vector_deinit(&choice->metrics);
}
