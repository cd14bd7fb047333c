#include "hwtrace/hwtrace.h"

#include "formats/perfdata/reader.h"
#include "hwtrace/merge.h"

#define DEFAULT_PERIOD_NS 100000
#define MAX_QUEUES 8192

struct hwtrace {
	struct trace trace;
	struct trace_events events;
	struct buffer info; /* the body of RECORD_AUXTRACE_INFO */
	u64 last_moment;
};

struct error *trace_bad_metadata(const struct trace *trace)
{
	return error_create(ERROR_CORRUPT, "%s: the description of its %s trace is damaged",
			    trace->recording->path, trace->format->name);
}

struct error *trace_find_source(struct trace *trace, u64 pmu_type)
{
	vector_for_each(event, &trace->recording->events.list) {
		if ((*event)->attr.type == pmu_type) {
			trace->source = *event;
			return NULL;
		}
	}
	return trace_bad_metadata(trace);
}

/* NULL for a type that we cannot decode. */
static const struct hwtrace_format *format_of(u32 type)
{
	switch (type) {
#ifndef WITHOUT_LIBIPT
	case TRACE_TYPE_INTEL_PT:
		return &intel_pt_format;
	case TRACE_TYPE_INTEL_BTS:
		return &intel_bts_format;
#endif
	case TRACE_TYPE_CORESIGHT:
		return &coresight_format;
	case TRACE_TYPE_ARM_SPE:
		return &spe_format;
	default:
		return NULL;
	}
}

static bool has_times(const struct recording *recording)
{
	vector_for_each(event, &recording->events.list) {
		if (((*event)->attr.flags & (ATTR_MMAP | ATTR_MMAP2)) &&
		    !(*event)->trailer_time_offset)
			return false;
	}
	return recording->events.list.count && recording->events.list.items[0]->trailer_time_offset;
}

/* No other pass reads these records, so their damage is kept until the trace has been given. */
static struct error *survey_aux(struct trace *trace, const struct record *record, u64 moment)
{
	struct error *error = aux_index_add(&trace->index, record, moment);

	if (!error)
		return history_add(trace->history, record, moment);
	if (error->code != ERROR_CORRUPT)
		return error;
	trace->damage = error_first(trace->damage, error_wrap(error, "%s", trace->recording->path));
	return NULL;
}

static struct error *survey_record(struct hwtrace *hwtrace, const struct record *record)
{
	struct trace *trace = &hwtrace->trace;
	struct cursor body = record_body(record);
	u64 moment = trace_moment(trace, record);
	struct sample_id id;

	hwtrace->last_moment = MAX(hwtrace->last_moment, moment);
	switch (record->type) {
	case RECORD_SAMPLE:
		return NULL;
	case RECORD_AUXTRACE_INFO:
		if (!hwtrace->info.size)
			buffer_append(&hwtrace->info, body.at, cursor_left(&body));
		return buffer_check(&hwtrace->info);
	case RECORD_TIME_CONV:
		trace->clock = counter_clock_parse(record);
		return NULL;
	case RECORD_AUX_OUTPUT_HW_ID:
		sample_id_parse(record, &id);
		TRY_ALLOC(vector_push(&trace->hardware_ids,
				      (struct hardware_id){ id.cpu, cursor_u64(&body) }));
		return NULL;
	case RECORD_AUX:
	case RECORD_AUXTRACE:
		return survey_aux(trace, record, moment);
	default:
		return history_add(trace->history, record, moment);
	}
}

static struct error *survey(struct hwtrace *hwtrace)
{
	CLEANUP(record_source_close) struct record_source *source = NULL;
	struct error *error;
	struct record record;

	TRY(reader_open(hwtrace->trace.recording, (struct read_options){ .quiet = true }, &source));
	do {
		error = source->next(source, &record);
		if (!error && record.data)
			error = survey_record(hwtrace, &record);
	} while (!error && record.data);
	/* What came before the damage is decoded, and the pass that counts reports it. */
	if (!error || error->code != ERROR_CORRUPT)
		return error;
	error_destroy(error);
	return NULL;
}

static void warn_of_idle_letters(const struct trace *trace, const char *letters)
{
	CLEANUP(buffer_deinit) struct buffer useful = {};

	request_list_letters(trace->format->events, &useful);
	log_warning(trace->recording->options.log,
		    "the itrace letters '%s' select no samples; %s traces give them for %s",
		    letters, trace->format->name, buffer_terminate(&useful));
}

static struct error *settle_request(struct trace *trace, const struct itrace_options *options)
{
	const struct hwtrace_format *format = trace->format;
	struct itrace_request *request = &trace->request;

	if (!options->letters || !*options->letters)
		TRY(request_parse(format->default_letters[options->purpose], request));
	else if (!(request->events & format->events) && (request->events || !request->errors))
		warn_of_idle_letters(trace, options->letters);
	request->events &= format->events;
	if (request->quick && !format->has_quick_mode)
		return error_create(ERROR_USAGE, "%s traces have no quick mode ('q')",
				    format->name);
	if (format->sampled && request->callchain_size)
		return error_create(ERROR_USAGE, "%s traces show no call chains ('g')",
				    format->name);
	if (format->sampled && request->unit > PERIOD_INSTRUCTIONS && request->period)
		return error_create(ERROR_USAGE, "a period for %s is a count, as in i10i",
				    format->name);
	if (request->unit == PERIOD_DEFAULT && !format->sampled) {
		request->unit = PERIOD_NANOSECONDS;
		request->period = DEFAULT_PERIOD_NS;
	}
	return NULL;
}

static void settle_timing(struct trace *trace)
{
	struct itrace_request *request = &trace->request;

	if (request->ignore_timestamps)
		trace->timestamps = TIMESTAMPS_NONE;
	if (trace->timestamps == TIMESTAMPS_EXACT && !(trace->timed && trace->clock.known))
		trace->timestamps = TIMESTAMPS_FOREIGN;
	if (request->unit == PERIOD_TICKS && trace->clock.known)
		request->period = counter_clock_span(&trace->clock, request->period);
}

static struct error *plan_queues(struct trace *trace)
{
	if (trace->format->plan) {
		TRY(trace->format->plan(trace));
	} else {
		vector_for_each(buffer, &trace->index.buffers) {
			struct trace_queue queue = { buffer->cpu, 0, buffer->fragments };

			TRY_ALLOC(vector_push(&trace->queues, queue));
			buffer->fragments = (fragments){};
		}
	}
	aux_index_deinit(&trace->index);
	if (trace->queues.count > MAX_QUEUES)
		return error_create(ERROR_LIMIT, "%s: more than %u CPUs or threads were traced",
				    trace->recording->path, MAX_QUEUES);
	return NULL;
}

static struct error *open_format(struct hwtrace *hwtrace, const struct itrace_options *options,
				 struct cursor metadata)
{
	struct trace *trace = &hwtrace->trace;
	struct aux_index_rules rules = { trace->recording, .last_moment = hwtrace->last_moment };

	TRY(settle_request(trace, options));
	TRY(trace->format->open(trace, metadata));
	settle_timing(trace);
	if (trace->format->reference_is_clock && trace->timed && trace->clock.known)
		rules.clock = &trace->clock;
	rules.snapshots = trace->snapshots;
	TRY(aux_index_finish(&trace->index, &rules));
	TRY(plan_queues(trace));
	return trace_events_add(trace, options->purpose, &hwtrace->events);
}

static struct error *open_trace(struct hwtrace *hwtrace, struct catalog *catalog,
				const struct itrace_options *options)
{
	struct trace *trace = &hwtrace->trace;
	struct recording *recording = trace->recording;
	struct cursor info;
	u32 type;

	TRY(recording_make_seekable(recording));
	trace->timed = has_times(recording);
	TRY(history_create(catalog, &trace->history));
	TRY(survey(hwtrace));
	if (!hwtrace->info.size || (!trace->index.saved.count && !trace->damage))
		return NULL;
	info = cursor_over(buffer_bytes(&hwtrace->info), recording->swap);
	type = cursor_u32(&info);
	cursor_skip(&info, sizeof(u32));
	trace->format = format_of(type);
	if (trace->format)
		return open_format(hwtrace, options, info);
	if (type == TRACE_TYPE_INTEL_PT || type == TRACE_TYPE_INTEL_BTS)
		return error_because(
			REASON_NO_TRACE_DECODER,
			error_create(ERROR_UNSUPPORTED,
				     "%s: Intel's traces need libipt, which this perfsym was built "
				     "without",
				     recording->path));
	log_warning(recording->options.log, "%s: hardware traces of type %u are not decoded",
		    recording->path, type);
	return NULL;
}

/* A killed recorder wrote no features, but it described its trace before the first round. */
static struct error *look_for_trace(struct recording *recording)
{
	const struct read_options options = { .order = READ_AS_STORED, .quiet = true };
	CLEANUP(record_source_close) struct record_source *source = NULL;
	struct record record;

	TRY(reader_open(recording, options, &source));
	do {
		struct error *damage = source->next(source, &record);

		if (damage || !record.data) {
			error_destroy(damage);
			break;
		}
		recording->has_auxtrace = record.type == RECORD_AUXTRACE_INFO;
	} while (!recording->has_auxtrace && record.type != RECORD_SAMPLE &&
		 record.type != RECORD_FINISHED_ROUND);
	return NULL;
}

struct error *hwtrace_create(struct catalog *catalog, const struct itrace_options *options,
			     struct hwtrace **created)
{
	struct recording *recording = catalog->recording;
	struct itrace_request request;
	struct hwtrace *hwtrace;
	struct error *error;

	*created = NULL;
	TRY(request_parse(options->letters ?: "", &request));
	if (options->disabled)
		return NULL;
	if (recording->unfinished && recording->seekable && !recording->has_auxtrace)
		TRY(look_for_trace(recording));
	if (!recording->has_auxtrace)
		return NULL;
	TRY_ALLOC(hwtrace = calloc(1, sizeof(*hwtrace)));
	hwtrace->trace.recording = recording;
	hwtrace->trace.request = request;
	error = open_trace(hwtrace, catalog, options);
	if (error || !hwtrace->trace.format)
		hwtrace_destroy(hwtrace);
	else
		*created = hwtrace;
	return error;
}

void hwtrace_destroy(struct hwtrace *hwtrace)
{
	struct trace *trace;

	if (!hwtrace)
		return;
	trace = &hwtrace->trace;
	vector_for_each(queue, &trace->queues)
		vector_deinit(&queue->fragments);
	vector_deinit(&trace->queues);
	vector_deinit(&trace->hardware_ids);
	aux_index_deinit(&trace->index);
	if (trace->settings)
		trace->format->close(trace->settings);
	history_destroy(trace->history);
	error_destroy(trace->damage);
	buffer_deinit(&hwtrace->info);
	free(hwtrace);
}

struct error *hwtrace_merge(struct hwtrace *hwtrace, unsigned int jobs,
			    struct record_source **source)
{
	return trace_merge(&hwtrace->trace, &hwtrace->events, jobs, source);
}
