#include "pipeline/filter.h"

#include "base/file.h"
#include "base/text.h"
#include "pipeline/tally.h"
#include "pipeline/time_spans.h"

#define FILE_PREFIX "file://"
#define LIST_FILE_LIMIT (64 * MIB)

struct filter {
	struct filter_options options;
	spans pids, tids, cpus, times, addresses;
	struct interner comms, dsos, symbols;
};

static bool parse_range(struct text text, struct span *span)
{
	if (!text_decimal(&text, &span->first))
		return false;
	span->last = span->first;
	if (text_length(text) && (*text.at++ != '-' || !text_decimal(&text, &span->last)))
		return false;
	return !text_length(text) && span->first <= span->last;
}

/* Numbers and ranges, as in "0,4-7". */
static struct error *parse_numbers(const char *what, const char *argument, spans *numbers)
{
	struct text rest = text_from_string(argument ? argument : ""), part;

	while (text_next_field(&rest, ',', &part)) {
		struct span span;

		if (!parse_range(part, &span))
			return error_create(ERROR_USAGE, "a list of %s takes numbers, not '%s'",
					    what, argument);
		TRY_ALLOC(vector_push(numbers, span));
	}
	return NULL;
}

static struct error *add_name(struct interner *names, struct text name)
{
	TRY_ALLOC(interner_add(names, name.at, text_length(name)) != INTERNER_NONE);
	return NULL;
}

static struct error *add_names_from_file(struct interner *names, struct text url)
{
	CLEANUP(buffer_deinit) struct buffer contents = {};
	AUTO_FREE char *path =
		strndup(url.at + strlen(FILE_PREFIX), text_length(url) - strlen(FILE_PREFIX));

	TRY_ALLOC(path);
	TRY(file_read(path, LIST_FILE_LIMIT, &contents));

	struct text lines = text_from_file(buffer_bytes(&contents)), line;

	while (text_next_line(&lines, &line, NULL))
		TRY(add_name(names, line));
	return NULL;
}

/* Commas inside the brackets of a C++ or Rust name do not separate. */
static struct text take_name(const char **list)
{
	struct text name = { *list, *list };

	for (int depth = 0; *name.end && (*name.end != ',' || depth > 0); name.end++) {
		if (*name.end == '(' || (*name.end == '<' && strchr(name.end, '>')))
			depth++;
		else if (*name.end == ')' || *name.end == '>')
			depth--;
	}
	*list = *name.end ? name.end + 1 : name.end;
	return name;
}

static struct error *parse_names(const char *list, struct interner *names)
{
	while (list && *list) {
		struct text name = take_name(&list);

		TRY(starts_with(name.at, FILE_PREFIX) ? add_names_from_file(names, name) :
							add_name(names, name));
	}
	return NULL;
}

/* A name that reads as a hex number also stands for that address. */
static struct error *collect_addresses(struct filter *filter)
{
	vector_for_each(name, &filter->symbols.keys) {
		struct text text = text_from_string((const char *)name->data);
		struct span span;

		if (!text_hex(&text, &span.first) || text_length(text))
			continue;
		span.last = add_saturating(span.first, MAX(filter->options.address_range, 1) - 1);
		TRY_ALLOC(vector_push(&filter->addresses, span));
	}
	return NULL;
}

static struct error *check_cpus_recorded(const struct recording *recording)
{
	vector_for_each(event, &recording->events.list) {
		if (event_has(*event, SAMPLE_CPU) && !event_is_dummy(*event))
			return NULL;
	}
	return error_because(REASON_NO_CPUS_RECORDED,
			     error_create(ERROR_UNSUPPORTED, "File does not contain CPU events"));
}

static struct error *parse_options(struct filter *filter, struct recording *recording)
{
	const struct filter_options *options = &filter->options;

	TRY(parse_numbers("processes", options->pids, &filter->pids));
	TRY(parse_numbers("threads", options->tids, &filter->tids));
	TRY(parse_numbers("CPUs", options->cpus, &filter->cpus));
	TRY(parse_names(options->comms, &filter->comms));
	TRY(parse_names(options->dsos, &filter->dsos));
	TRY(parse_names(options->symbols, &filter->symbols));
	TRY(collect_addresses(filter));
	if (options->cpus)
		TRY(check_cpus_recorded(recording));
	if (options->time)
		TRY(time_spans_parse(options->time, options->relative_time, recording,
				     &filter->times));
	return NULL;
}

struct error *filter_create(const struct filter_options *options, struct recording *recording,
			    struct filter **filter)
{
	*filter = NULL;
	if (!options->pids && !options->tids && !options->comms && !options->dsos &&
	    !options->symbols && !options->cpus && !options->time)
		return NULL;
	TRY_ALLOC(*filter = calloc(1, sizeof(**filter)));
	(*filter)->options = *options;

	struct error *error = parse_options(*filter, recording);

	if (error)
		filter_destroy(TAKE(*filter));
	return error;
}

void filter_destroy(struct filter *filter)
{
	if (!filter)
		return;
	vector_deinit(&filter->pids);
	vector_deinit(&filter->tids);
	vector_deinit(&filter->cpus);
	vector_deinit(&filter->times);
	vector_deinit(&filter->addresses);
	interner_deinit(&filter->comms);
	interner_deinit(&filter->dsos);
	interner_deinit(&filter->symbols);
	free(filter);
}

static bool has_number(const spans *numbers, u64 number)
{
	vector_for_each(span, numbers) {
		if (span->first <= number && number <= span->last)
			return true;
	}
	return false;
}

static bool has_name(const struct interner *names, const char *name)
{
	return name && interner_find(names, name, strlen(name)) != INTERNER_NONE;
}

static bool accepts_object(const struct filter *filter, struct object *object)
{
	CLEANUP(buffer_deinit) struct buffer short_name = {};

	if (!object)
		return false;
	if (has_name(&filter->dsos, object_display_name(object)))
		return true;
	object_short_name(object, &short_name);
	if (short_name.failed)
		catalog_note_out_of_memory(object->catalog);
	return has_name(&filter->dsos, buffer_terminate(&short_name));
}

static bool accepts_symbol(const struct filter *filter, const struct location *location, u64 ip)
{
	/* The last is the function that holds the code, and that goes by its symbol. */
	for (u32 i = 0; i + 1 < location->source_count; i++) {
		if (has_name(&filter->symbols, location->source[i].function))
			return true;
	}
	return has_name(&filter->symbols, location->symbol.name) ||
	       has_number(&filter->addresses, ip);
}

bool filter_accepts_cpu(const struct filter *filter, u32 cpu)
{
	return !filter || !filter->options.cpus || cpu == UINT32_MAX ||
	       has_number(&filter->cpus, cpu);
}

static bool accepts(const struct filter *filter, enum filter_kind kind, struct resolver *resolver,
		    const struct item *item, const struct sample *sample)
{
	const struct scene *scene = item->scene;

	switch (kind) {
	case FILTER_TIME:
		return !sample->id.time || has_number(&filter->times, sample->id.time);
	case FILTER_CPU:
		return filter_accepts_cpu(filter, sample->id.cpu);
	case FILTER_PID:
		return has_number(&filter->pids, (u32)scene->pid);
	case FILTER_TID:
		return has_number(&filter->tids, (u32)scene->tid);
	case FILTER_COMM:
		return has_name(&filter->comms, scene->comm);
	default:
		break;
	}

	const struct location *location = resolver_locate_sample(resolver, item, sample);

	return kind == FILTER_DSO ? accepts_object(filter, location->object) :
				    accepts_symbol(filter, location, sample->ip);
}

bool filter_accepts(const struct filter *filter, struct resolver *resolver, const struct item *item,
		    const struct sample *sample)
{
	const struct filter_options *options = &filter->options;
	const char *const arguments[FILTER_KIND_COUNT] = {
		[FILTER_TIME] = options->time,	    [FILTER_CPU] = options->cpus,
		[FILTER_PID] = options->pids,	    [FILTER_TID] = options->tids,
		[FILTER_COMM] = options->comms,	    [FILTER_DSO] = options->dsos,
		[FILTER_SYMBOL] = options->symbols,
	};
	struct filter_outcome ignored[FILTER_KIND_COUNT] = {};
	struct filter_outcome *outcomes =
		item->record.type == RECORD_SAMPLE ? resolver_tally(resolver)->filters : ignored;

	for (enum filter_kind kind = 0; kind < FILTER_KIND_COUNT; kind++) {
		if (!arguments[kind])
			continue;
		outcomes[kind].argument = arguments[kind];
		if (!accepts(filter, kind, resolver, item, sample)) {
			outcomes[kind].refused_some = true;
			return false;
		}
		outcomes[kind].passed_some = true;
	}
	return true;
}

u64 filter_cut_time(const struct filter *filter, u64 start, u64 length)
{
	if (!filter)
		return length;
	vector_for_each(span, &filter->times) {
		if (span->first > start)
			length = MIN(length, span->first - start);
		else if (span->last >= start && span->last - start < length)
			length = span->last - start + 1;
	}
	return length;
}
