#include "views/report/layout.h"

#include "pipeline/resolver.h"

#define DEFAULT_SORT "comm,dso,symbol"
#define DEFAULT_BRANCH_SORT "comm,dso_from,symbol_from,symbol_to,cycles"
#define DEFAULT_HISTORY_SORT "srcline,symbol,dso"
#define DEFAULT_TRACEPOINT_SORT "trace"
#define SEPARATORS ", {}"

/* A list that begins with + adds to the default, and any other replaces it. */
static bool replaces_default(const char *list)
{
	return list && *list != '+';
}

static bool next_name(const char **list, struct text *name, bool *in_braces)
{
	for (; **list && strchr(SEPARATORS, **list); ++*list) {
		if (**list == '{' || **list == '}')
			*in_braces = false;
		if (**list == '{')
			*in_braces = true;
	}
	*name = (struct text){ *list, *list + strcspn(*list, SEPARATORS) };
	*list = name->end;
	return text_length(*name);
}

static bool list_needs_lines(const char *list)
{
	struct text name;
	bool in_braces;

	if (!list)
		return false;
	for (list += *list == '+'; next_name(&list, &name, &in_braces);) {
		const struct key *key = key_find(name);

		if (key && (key->traits & KEY_NEEDS_LINES))
			return true;
	}
	return false;
}

bool report_needs_lines(const struct report_options *options)
{
	return options->branch_history ||
	       (options->graph.style != GRAPH_NONE && options->graph.key != CALLS_BY_FUNCTION) ||
	       list_needs_lines(options->sort) || list_needs_lines(options->fields) ||
	       (!replaces_default(options->sort) && list_needs_lines(options->default_sort));
}

static bool has_column(const struct columns *columns, const struct column *wanted)
{
	for (size_t i = 0; i < columns->count; i++) {
		if (columns->items[i].key == wanted->key &&
		    columns->items[i].figure == wanted->figure)
			return true;
	}
	return false;
}

static void add_column(struct columns *columns, struct column column)
{
	column.header = column.key ? column.key->header : column.figure->header;
	if (!has_column(columns, &column))
		columns->items[columns->count++] = column;
}

static struct column figure_named(const char *name)
{
	return (struct column){ .figure = figure_column_find(text_from_string(name)) };
}

static struct error *find_column(const struct report_layout *layout, struct text name,
				 bool figures_first, struct column *column)
{
	*column = (struct column){ .key = key_find(name), .figure = figure_column_find(name) };
	if (column->key && column->figure && figures_first)
		column->key = NULL;
	if (column->key)
		column->figure = NULL;
	if (!column->key && !column->figure)
		return error_because(REASON_NOT_IMPLEMENTED,
				     error_create(ERROR_USAGE, "the key '%.*s' is not supported",
						  (int)text_length(name), name.at));
	if (column->key && (column->key->traits & KEY_OF_BRANCH) && !layout->branches)
		return error_create(ERROR_USAGE, "the key '%s' is only for branch stacks",
				    column->key->name);
	return NULL;
}

/* Each key begins a level of the hierarchy, unless braces join it to the one before. */
static struct error *add_list(struct report_layout *layout, struct columns *columns,
			      const char *list)
{
	bool in_braces = false, joins = false;
	const char *gap = list;
	struct column column;
	struct text name;

	for (; next_name(&list, &name, &in_braces); gap = list) {
		TRY(find_column(layout, name, columns == &layout->shown, &column));
		if (!in_braces || memchr(gap, '{', name.at - gap))
			joins = false;
		if (column.key) {
			layout->level_count += !joins;
			column.level = layout->level_count - 1;
			joins = true;
		}
		add_column(columns, column);
	}
	return NULL;
}

/* Such records come without the formats of tracepoints. */
static bool is_live(const struct recording *recording)
{
	return recording->options.feed;
}

static const char *default_sort(const struct report_layout *layout,
				const struct report_options *options,
				const struct recording *recording)
{
	if (layout->branches)
		return DEFAULT_BRANCH_SORT;
	if (options->branch_history)
		return DEFAULT_HISTORY_SORT;
	if (options->by_memory_cost)
		return DEFAULT_MEMORY_SORT;
	vector_for_each(event, &recording->events.list) {
		if ((*event)->attr.type != EVENT_TRACEPOINT || is_live(recording))
			return options->default_sort ?: DEFAULT_SORT;
	}
	return DEFAULT_TRACEPOINT_SORT;
}

static bool names_a_share(const char *list)
{
	return list && (strstr(list, "overhead") || strstr(list, "latency"));
}

static struct error *add_sort_keys(struct report_layout *layout,
				   const struct report_options *options, const char *usual)
{
	const char *sort = options->sort;
	bool has_default = sort ? !replaces_default(sort) : !replaces_default(options->fields);

	if (!replaces_default(options->fields) && !names_a_share(sort) &&
	    !(has_default && names_a_share(usual))) {
		if (layout->children && options->by_latency)
			add_column(&layout->order, figure_named("latency_children"));
		if (layout->children)
			add_column(&layout->order, figure_named("overhead_children"));
		if (layout->children && layout->latency)
			add_column(&layout->order, figure_named("latency_children"));
		if (options->by_latency)
			add_column(&layout->order, figure_named("latency"));
		add_column(&layout->order, figure_named("overhead"));
		if (layout->latency)
			add_column(&layout->order, figure_named("latency"));
	}
	if (has_default)
		TRY(add_list(layout, &layout->order, usual));
	if (sort)
		TRY(add_list(layout, &layout->order, sort + (*sort == '+')));
	/* perf adds this column wherever the word is spelt out. */
	if (sort && strstr(sort, "symbol") && !options->hierarchy)
		TRY(add_list(layout, &layout->order, "ipc_null"));
	if (options->parent || options->only_with_parent)
		TRY(add_list(layout, &layout->order, "parent"));
	return NULL;
}

static void add_usual_figures(struct report_layout *layout, const struct report_options *options)
{
	struct column children = figure_named("overhead_children"), self = figure_named("overhead");
	struct column latency_children = figure_named("latency_children");
	struct column latency = figure_named("latency");
	struct columns *shown = &layout->shown;

	if (layout->children && options->by_latency)
		add_column(shown, latency_children);
	if (layout->children && has_column(&layout->order, &children))
		add_column(shown, children);
	if (layout->latency && has_column(&layout->order, &latency_children))
		add_column(shown, latency_children);
	if (options->by_latency)
		add_column(shown, latency);
	if (has_column(&layout->order, &self)) {
		add_column(shown, self);
		if (layout->children && !options->hierarchy)
			shown->items[shown->count - 1].header = "Self";
	}
	if (layout->latency && has_column(&layout->order, &latency))
		add_column(shown, latency);
	if (options->show_modes) {
		add_column(shown, figure_named("overhead_sys"));
		add_column(shown, figure_named("overhead_us"));
	}
	if (options->show_samples)
		add_column(shown, figure_named("sample"));
	if (options->show_period)
		add_column(shown, figure_named("period"));
}

static void add_missing(struct columns *columns, const struct columns *others)
{
	for (size_t i = 0; i < others->count; i++)
		add_column(columns, others->items[i]);
}

static const char *only_value(const struct key *key, const struct report_options *options)
{
	if (strcmp(key->name, "comm") == 0)
		return options->only_comm;
	if (strcmp(key->name, "dso") == 0)
		return options->only_object;
	return strcmp(key->name, "symbol") == 0 ? options->only_function : NULL;
}

/* A column that a filter leaves one value for is left out, unless no key would remain. */
static void mark_constant_columns(struct columns *shown, const struct report_options *options)
{
	bool some_remain = false;

	for (size_t i = 0; i < shown->count; i++) {
		struct column *column = &shown->items[i];

		if (column->key)
			column->only_value = only_value(column->key, options);
		column->hidden = column->only_value;
		some_remain |= column->key && !column->only_value;
	}
	for (size_t i = 0; i < shown->count && !some_remain; i++)
		shown->items[i].hidden = false;
}

/* Renumbers the levels without gaps, in the order of sorting. Hidden keys join the next one. */
static void settle_levels(struct report_layout *layout, bool hierarchy)
{
	unsigned int level = 0, last_given = 0;
	bool level_shows = false;

	for (size_t i = 0; i < layout->order.count; i++) {
		struct column *column = &layout->order.items[i];

		if (!column->key)
			continue;

		struct column *shown =
			(struct column *)report_layout_find(layout, column->key->name);

		if (hierarchy && level_shows && !shown->hidden && column->level != last_given)
			level++;
		if (!shown->hidden) {
			last_given = column->level;
			level_shows = true;
		}
		column->level = shown->level = level;
		layout->traits |= column->key->traits;
	}
	layout->level_count = level + 1;
}

static bool has_switches(const struct recording *recording)
{
	vector_for_each(event, &recording->events.list) {
		if ((*event)->attr.flags & ATTR_CONTEXT_SWITCH)
			return true;
	}
	return false;
}

/* Nothing but its command line tells this from one that has the switches for another purpose. */
static bool was_recorded_for_latency(const struct recording *recording)
{
	struct recorded_command command = recording_command(recording);

	for (const char *word; (word = recorded_command_next(&command));) {
		if (strcmp(word, "--latency") == 0)
			return has_switches(recording);
	}
	return false;
}

static struct error *choose_details(struct report_layout *layout,
				    const struct report_options *options,
				    const struct recording *recording)
{
	if (options->parallelism.count)
		layout->details |= BIT(DETAIL_PARALLELISM);
	for (size_t i = 0; i < layout->shown.count; i++) {
		const struct column *column = &layout->shown.items[i];

		layout->details |= BIT(column->key ? column->key->detail : column->figure->detail);
	}
	layout->details &= ~BIT(DETAIL_NONE);
	if ((layout->details & BIT(DETAIL_PARALLELISM)) && !has_switches(recording))
		return error_create(
			ERROR_UNSUPPORTED,
			"%s has no context switches, which latency and parallelism need; record with --switch-events",
			recording->path);
	return NULL;
}

static struct error *choose_widths(struct columns *shown, const char *list)
{
	struct text rest = text_from_string(list), field;

	for (size_t i = 0; i < shown->count && text_next_field(&rest, ',', &field); i++) {
		u64 width = 0;

		if ((text_length(field) && !text_decimal(&field, &width)) || text_length(field) ||
		    width > UINT16_MAX)
			return error_create(ERROR_USAGE, "expected column widths, not '%s'", list);
		shown->items[i].chosen_width = width;
	}
	return NULL;
}

struct contents {
	bool call_chains, branch_stacks, stack_copies, branch_mode_by_default;
	bool data_sources, taken_branches;
};

static struct contents survey(const struct recording *recording)
{
	struct contents contents = {};
	bool listed = recording_has_feature(recording, FEATURE_BRANCH_STACK);

	vector_for_each(event, &recording->events.list) {
		bool branches = event_has(*event, SAMPLE_BRANCH_STACK);

		contents.call_chains |= event_has_stacks(*event);
		contents.branch_stacks |= branches;
		contents.taken_branches |=
			branches && !((*event)->attr.branch_sample_type & BRANCH_CALL_STACK);
		contents.data_sources |= event_has(*event, SAMPLE_DATA_SRC);
		contents.stack_copies |= event_has(*event, SAMPLE_STACK_USER);
		contents.branch_mode_by_default |= branches && (listed || (*event)->synthesized);
	}
	contents.branch_mode_by_default &= !contents.stack_copies;
	return contents;
}

/* The ends of a branch are no callers, so there are no Children. */
static struct error *choose_history(struct report_layout *layout,
				    const struct report_options *options,
				    const struct recording *recording)
{
	const struct call_graph_options *graph = &options->graph;

	if (layout->branches || options->parent || options->only_with_parent ||
	    options->ignored_callees)
		return error_create(ERROR_USAGE, "branches in call graphs cannot go with "
						 "--branch-stack, --parent or --ignore-callees");
	if (!survey(recording).taken_branches)
		return error_create(ERROR_UNSUPPORTED, "%s has no branch stacks; record with -b",
				    recording->path);
	layout->details = BIT(DETAIL_BRANCH_HISTORY);
	layout->call_graphs = graph->style != GRAPH_NONE;
	layout->callers_first = graph->order == ORDER_CALLER;
	return NULL;
}

static struct error *choose_contents(struct report_layout *layout,
				     const struct report_options *options,
				     const struct recording *recording)
{
	const struct call_graph_options *graph = &options->graph;
	struct contents contents = survey(recording);
	bool wants_graphs = graph->style != GRAPH_NONE;

	layout->branches =
		options->branches == CHOICE_YES ||
		(options->branches == CHOICE_AUTOMATIC && contents.branch_mode_by_default &&
		 !options->by_memory_cost && !options->branch_history);
	if (options->branch_history ||
	    (wants_graphs && graph->with_branches && contents.taken_branches && !layout->branches))
		return choose_history(layout, options, recording);
	if (layout->branches && options->by_memory_cost)
		return error_create(ERROR_USAGE,
				    "--branch-stack and --mem-mode exclude each other");
	if (options->by_memory_cost && !contents.data_sources)
		return error_create(ERROR_UNSUPPORTED,
				    "%s has no memory accesses; record with -d -W",
				    recording->path);
	if ((options->parent || options->ignored_callees) &&
	    (!contents.call_chains || layout->branches))
		return error_create(ERROR_UNSUPPORTED,
				    "%s has no call chains to look in; record with -g%s",
				    recording->path,
				    layout->branches ? ", and report with --no-branch-stack" : "");
	if (layout->branches && !contents.branch_stacks)
		return error_create(ERROR_UNSUPPORTED, "%s has no branch stacks; record with -b",
				    recording->path);
	if (wants_graphs && graph->requested && !contents.call_chains)
		return error_create(ERROR_UNSUPPORTED, "%s has no call chains; record with -g",
				    recording->path);
	layout->children = options->children && contents.call_chains && !layout->branches &&
			   !options->by_memory_cost;
	layout->call_graphs = wants_graphs && contents.call_chains && !layout->branches;
	layout->latency = was_recorded_for_latency(recording) && !layout->branches &&
			  !options->by_memory_cost;
	layout->callers_first = graph->order ? graph->order == ORDER_CALLER : options->children;
	layout->graphs_skip_first =
		!options->fields && options->sort && starts_with(options->sort, "sym");
	return NULL;
}

struct error *report_layout_init(struct report_layout *layout, const struct report_options *options,
				 const struct recording *recording)
{
	const char *fields = options->fields;

	*layout = (struct report_layout){};
	TRY(choose_contents(layout, options, recording));
	TRY(error_wrap(add_sort_keys(layout, options, default_sort(layout, options, recording)),
		       "--sort"));
	if (!replaces_default(fields))
		add_usual_figures(layout, options);
	if (fields)
		TRY(error_wrap(add_list(layout, &layout->shown, fields + (*fields == '+')),
			       "--fields"));
	add_missing(&layout->shown, &layout->order);
	add_missing(&layout->order, &layout->shown);
	if (!layout->shown.count)
		return error_create(ERROR_USAGE, "--fields names no column");
	mark_constant_columns(&layout->shown, options);
	settle_levels(layout, options->hierarchy);
	if (is_live(recording) && (layout->traits & KEY_NEEDS_TRACE))
		return error_create(ERROR_USAGE, "the key 'trace' needs a recording, and `report`");
	TRY(choose_details(layout, options, recording));
	return options->column_widths ? choose_widths(&layout->shown, options->column_widths) :
					NULL;
}

const struct column *report_layout_find(const struct report_layout *layout, const char *name)
{
	for (size_t i = 0; i < layout->shown.count; i++) {
		const struct column *column = &layout->shown.items[i];

		if (column->key && strcmp(column->key->name, name) == 0)
			return column;
	}
	return NULL;
}
