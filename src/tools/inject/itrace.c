#include "tools/inject/itrace.h"

#include "hwtrace/detail.h"

struct itrace_stage {
	struct inject_stage stage;
	bool strip;
};

/* With events of several layouts, readers need every record's ID at a place that they all share. */
static struct error *add_identifiers(struct inject *inject)
{
	vector_for_each(event, &inject->events.list) {
		struct attr attr = (*event)->attr;

		if (attr.sample_type & SAMPLE_IDENTIFIER)
			continue;
		if (inject->stages.count > 1)
			return error_create(
				ERROR_UNSUPPORTED,
				"%s: for this recording, decoding the trace needs a run of its own",
				inject->session->recording->path);
		attr.sample_type |= SAMPLE_IDENTIFIER;
		TRY(inject_set_attr(inject, *event, &attr));
	}
	return NULL;
}

static struct error *prepare(struct inject_stage *stage UNUSED, struct inject *inject)
{
	inject->features[FEATURE_AUXTRACE] = (struct bytes){};
	vector_for_each(event, &inject->events.list) {
		if ((*event)->synthesized && event_has(*event, SAMPLE_BRANCH_STACK))
			inject->features[FEATURE_BRANCH_STACK].data = (const u8 *)"";
	}
	return add_identifiers(inject);
}

static bool is_dropped(const struct record *record, bool strip)
{
	switch (record->type) {
	case RECORD_AUX:
	case RECORD_AUX_OUTPUT_HW_ID:
	case RECORD_AUXTRACE:
	case RECORD_AUXTRACE_INFO:
	case RECORD_ITRACE_START:
		return true;
	case RECORD_SAMPLE:
		return strip && !record->event->synthesized;
	case RECORD_SWITCH:
	case RECORD_SWITCH_CPU_WIDE:
	case RECORD_AUXTRACE_ERROR:
		return strip;
	default:
		return false;
	}
}

static bool lacks_identifier(const struct record *record)
{
	const struct event *event = record->event;

	return event && !event_has(event, SAMPLE_IDENTIFIER) &&
	       (record->type == RECORD_SAMPLE || (event->attr.flags & ATTR_SAMPLE_ID_ALL));
}

static void copy_with_identifier(const struct record *record, struct composer *out)
{
	/* An ID of 0 stands for the first event, and only the first can have none. */
	u64 id = record->event->ids.count ? record->event->ids.items[0] : 0;
	size_t begun = compose_begin(out, record->type, record->misc);

	if (record->type == RECORD_SAMPLE)
		compose_u64(out, id);
	buffer_append(&out->out, record->data + RECORD_HEADER_SIZE,
		      record->size - RECORD_HEADER_SIZE);
	if (record->type != RECORD_SAMPLE)
		compose_u64(out, id);
	compose_end(out, begun);
}

static void copy_without_detail(const struct record *record, struct composer *out)
{
	size_t begun = compose_begin(out, record->type, record->misc);

	buffer_append(&out->out, record->data + RECORD_HEADER_SIZE,
		      record->size - RECORD_HEADER_SIZE - sizeof(struct trace_detail));
	compose_end(out, begun);
}

static struct error *rewrite_record(struct inject_stage *stage, struct rewrite *rewrite)
{
	const struct record *record = rewrite->record;

	rewrite->replaced = true;
	if (is_dropped(record, container_of(stage, struct itrace_stage, stage)->strip))
		return NULL;
	if (record->type == RECORD_SAMPLE && record->event->synthesized)
		copy_without_detail(record, rewrite->out);
	else if (lacks_identifier(record))
		copy_with_identifier(record, rewrite->out);
	else
		rewrite->replaced = false;
	return NULL;
}

static void destroy(struct inject_stage *stage)
{
	free(container_of(stage, struct itrace_stage, stage));
}

struct error *inject_itrace(struct inject *inject, bool strip)
{
	const struct recording *recording = inject->session->recording;
	struct itrace_stage *itrace;

	if (!inject->session->hwtrace) {
		log_warning(recording->options.log, "%s has no hardware trace to decode",
			    recording->path);
		return NULL;
	}
	TRY_ALLOC(itrace = calloc(1, sizeof(*itrace)));
	itrace->stage = (struct inject_stage){
		.replay = true,
		.prepare = prepare,
		.rewrite = rewrite_record,
		.destroy = destroy,
	};
	itrace->strip = strip;
	return inject_add_stage(inject, &itrace->stage);
}
