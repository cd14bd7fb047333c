/* Writes the page's text, and the profile after it. */
#include "views/page/page.h"

#include <math.h>

#include "profile/prefix_tree.h"
#include "views/diff.h"
#include "views/ordered_output.h"
#include "views/page/column.h"

/* The build makes this from web/. Its script runs only once the whole file has been read. */
extern const char page_html[];

struct page_writer {
	const struct profile *profile;
	struct prefix_tree tree;
	/* The page numbers the nodes in this order, from 1, so that a subtree is a range. */
	prefix_visits visits;
	u32 *places; /* those numbers, by the tree's own */
};

static void page_deinit(struct page_writer *page)
{
	prefix_tree_deinit(&page->tree);
	vector_deinit(&page->visits);
	free(page->places);
}

static struct error *page_init(struct page_writer *page, unsigned int jobs)
{
	const struct profile *profile = page->profile;

	if (!profile->stacks.count)
		return NULL;
	TRY(prefix_tree_build(&page->tree, profile, PROFILE_NONE, jobs));
	TRY(prefix_tree_walk(&page->tree, profile, jobs, &page->visits));
	TRY_ALLOC(page->places = calloc(page->tree.nodes.count, sizeof(*page->places)));
	for (size_t i = 0; i < page->visits.count; i++)
		page->places[page->visits.items[i].node] = i + 1;
	return NULL;
}

static void fill_sample_times(const struct page_writer *page, struct buffer *column)
{
	const struct profile *profile = page->profile;
	u64 previous = 0;

	for (size_t i = 0; i < profile->samples.count; i++)
		column_add_step(column, &previous, drawn_time(profile, i, previous));
}

static void fill_sample_stacks(const struct page_writer *page, struct buffer *column)
{
	for (size_t i = 0; i < page->profile->samples.count; i++)
		put_varint(column, page->profile->samples.stack[i]);
}

static void fill_sample_periods(const struct page_writer *page, struct buffer *column)
{
	for (size_t i = 0; i < page->profile->samples.count; i++)
		put_varint(column, page->profile->samples.period[i]);
}

/* How many levels each node lies above the place of a child of the one before. */
static void fill_node_climbs(const struct page_writer *page, struct buffer *column)
{
	u32 child_depth = 0;

	vector_for_each(visit, &page->visits) {
		put_varint(column, child_depth - visit->depth);
		child_depth = visit->depth + 1;
	}
}

static void fill_node_functions(const struct page_writer *page, struct buffer *column)
{
	vector_for_each(visit, &page->visits)
		put_varint(column, page->tree.nodes.items[visit->node].label);
}

static void fill_stack_nodes(const struct page_writer *page, struct buffer *column)
{
	for (u32 stack = 0; stack < page->profile->stacks.count; stack++)
		put_varint(column, page->places[page->tree.leaves[stack]]);
}

static void fill_stack_labels(const struct page_writer *page, struct buffer *column)
{
	for (u32 stack = 0; stack < page->profile->stacks.count; stack++)
		put_varint(column, page->profile->stacks.labels[stack]);
}

static const struct {
	const char *key;
	void (*fill)(const struct page_writer *page, struct buffer *column);
} columns[] = {
	{ "sampleTimes", fill_sample_times },	  { "sampleStacks", fill_sample_stacks },
	{ "samplePeriods", fill_sample_periods }, { "nodeClimbs", fill_node_climbs },
	{ "nodeFunctions", fill_node_functions }, { "stackNodes", fill_stack_nodes },
	{ "stackLabels", fill_stack_labels },
};

static struct error *write_column(void *page, size_t turn, UNUSED size_t thread,
				  struct output_stream *out)
{
	CLEANUP(buffer_deinit) struct buffer column = {};
	struct json json = { .stream = out, .after_value = turn };

	columns[turn].fill(page, &column);
	return json_column(&json, columns[turn].key, &column);
}

static void write_events(const struct drawing *drawing, struct json *json)
{
	const struct profile *profile = drawing->profile;

	json_open(json, "events", '[');
	vector_for_each(event, &profile->events) {
		json_open(json, NULL, '{');
		json_string(json, "name", event->name);
		json_bool(json, "isTime", event->counts_nanoseconds);
		json_open(json, "dispersions", '[');
		for (u32 input = 0; drawing->differential && input < profile->inputs.count;
		     input++) {
			double dispersion =
				diff_dispersion(drawing, event - profile->events.items, input);

			json_unsigned(json, NULL, llround(dispersion));
		}
		json_close(json, ']');
		json_close(json, '}');
	}
	json_close(json, ']');
}

static void write_labels(const struct profile *profile, struct json *json)
{
	static const char *const states[THREAD_STATE_COUNT] = {
		[THREAD_UNTIMED] = "",
		[THREAD_RUNNING] = "running",
		[THREAD_RUNNABLE] = "waiting",
		[THREAD_BLOCKED] = "waiting",
		[THREAD_BLOCKED_ALIKE] = "waiting",
	};

	json_open(json, "labels", '[');
	vector_for_each(labels, &profile->labels) {
		const struct profile_thread *thread = &profile->threads.items[labels->thread];

		json_open(json, NULL, '{');
		json_unsigned(json, "input", labels->input);
		json_unsigned(json, "event", labels->event);
		json_signed(json, "pid", thread->pid);
		json_signed(json, "tid", thread->tid);
		json_string(json, "process", thread->process_comm ?: thread->last_comm);
		json_string(json, "thread", thread->last_comm);
		json_string(json, "state", states[labels->state]);
		json_close(json, '}');
	}
	json_close(json, ']');
}

static void write_functions(const struct profile *profile, struct json *json)
{
	json_open(json, "functions", '[');
	vector_for_each(function, &profile->functions) {
		json_open(json, NULL, '[');
		json_string(json, NULL, function->name);
		json_string(json, NULL, function->object_name);
		json_string(json, NULL, function_kind_name(function->kind));
		json_close(json, ']');
	}
	json_close(json, ']');
}

static void write_list(struct json *json, const char *key, const struct buffer *values)
{
	json_open(json, key, '[');
	output_stream_append(json->stream, buffer_bytes(values));
	json_close(json, ']');
}

struct error *page_write(const struct drawing *drawing, struct output_stream *stream)
{
	CLEANUP(page_deinit) struct page_writer page = { .profile = drawing->profile };
	const struct page_notes *notes = drawing->notes ?: &(struct page_notes){};
	struct json json = { .stream = stream };

	TRY(page_init(&page, drawing->jobs));
	buffer_string(&stream->text, page_html);
	buffer_string(&stream->text, "<script id=\"profile\" type=\"application/json\">");
	json_open(&json, NULL, '{');
	json_string(&json, "title", drawing->title);
	json_bool(&json, "differential", drawing->differential);
	json_bool(&json, "absolute", drawing->absolute);
	json_unsigned(&json, "noiseDeviations", DIFF_NOISE_DEVIATIONS);
	json_unsigned(&json, "event", drawing->event);
	json_bool(&json, "bySamples", drawing->weight == PROFILE_SAMPLES);
	write_events(drawing, &json);
	write_labels(page.profile, &json);
	write_functions(page.profile, &json);
	write_list(&json, "diagnoses", &notes->findings);
	write_list(&json, "listings", &notes->listings);
	json_open(&json, "columns", '{');
	TRY(write_in_order(stream, ARRAY_SIZE(columns), drawing->jobs, write_column, &page));
	json_close(&json, '}');
	json_close(&json, '}');
	buffer_string(&stream->text, "</script>\n");
	return NULL;
}
