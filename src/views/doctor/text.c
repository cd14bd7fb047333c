#include "views/doctor/findings.h"
#include "views/units.h"

static void print_field(struct buffer *out, const char *label, const char *text)
{
	if (!text)
		return;
	buffer_printf(out, "    %-10s", label);
	buffer_printable(out, text);
	buffer_char(out, '\n');
}

static void print_attempts(const struct object *object, struct buffer *out)
{
	for (const struct attempt *attempt = object->attempts; attempt; attempt = attempt->next) {
		buffer_printf(out, "    %-10s", attempt == object->attempts ? "tried" : "");
		buffer_printable(out, attempt->path);
		buffer_string(out, ": ");
		buffer_printable(out, attempt->refusal ? attempt->refusal : "used");
		buffer_char(out, '\n');
	}
}

static void print_finding(const struct finding *finding, u64 all_samples, struct buffer *out)
{
	buffer_string(out, "\n  ");
	buffer_printable(out,
			 finding->object ? object_display_name(finding->object) : finding->key);
	if (finding->topic != TOPIC_RECORDING)
		buffer_printf(out, ": %" PRIu64 " samples (%.2f%%)", finding->samples,
			      percent_of(finding->samples, all_samples));
	else if (finding->samples)
		buffer_printf(out, ": %" PRIu64, finding->samples);
	if (finding->frames)
		buffer_printf(out, ", %" PRIu64 " frames", finding->frames);
	buffer_char(out, '\n');
	print_field(out, "why", finding->cause);
	if (finding->object && finding->topic == TOPIC_NAMES) {
		print_field(out, "build ID",
			    finding->build_id ? finding->build_id : "none was recorded");
		print_attempts(finding->object, out);
	}
	print_field(out, "remedy", finding->remedy);
	print_field(out, "command", finding->command);
}

static void print_runtimes(const struct process_survey *processes, struct buffer *out)
{
	const char *separator = "  runtimes         ";
	u32 found = 0;

	vector_for_each(process, &processes->list)
		found |= process->samples ? process->runtimes : 0;
	for (enum runtime_id id = 0; id < RUNTIME_COUNT; id++) {
		if (found & BIT(id)) {
			buffer_printf(out, "%s%s", separator, runtimes[id].name);
			separator = ", ";
		}
	}
	if (found)
		buffer_char(out, '\n');
}

static void print_summary(const struct findings *findings, struct buffer *out)
{
	const struct session *session = findings->diagnosis->session;
	const struct stack_quality *stacks = &findings->diagnosis->stacks;
	const struct tally *tally = &session->tally;
	size_t unverified = 0;

	buffer_printable(out, session->recording->path);
	buffer_printf(out, ": %" PRIu64 " samples\n", tally->samples);
	if (tally->frames)
		buffer_printf(out, "  frames named     %6.2f%%  (%" PRIu64 " of %" PRIu64 ")\n",
			      percent_of(findings->named_frames, tally->frames),
			      findings->named_frames, tally->frames);
	if (stacks->all)
		buffer_printf(out, "  stacks complete  %6.2f%%  (%" PRIu64 " of %" PRIu64 ")\n",
			      percent_of(stacks->complete, stacks->all), stacks->complete,
			      stacks->all);
	else if (tally->samples)
		buffer_string(out,
			      "  no stacks were recorded; -g or --call-graph auto asks for them\n");
	if (tally->joined_stacks)
		buffer_printf(out,
			      "  stacks joined    %6.2f%%  (%" PRIu64 ", each from two readings)\n",
			      percent_of(tally->joined_stacks, stacks->all), tally->joined_stacks);
	print_runtimes(&findings->diagnosis->processes, out);
	vector_for_each(object, &session->catalog->objects)
		unverified += (*object)->unverified;
	if (unverified)
		buffer_printf(
			out,
			"  unverified files %7zu  (no build ID was recorded, and nothing shows a change)\n",
			unverified);
}

void findings_print(const struct findings *findings, struct output_stream *stream)
{
	static const char *const headings[TOPIC_COUNT] = { "Frames without names",
							   "Stacks that end early",
							   "The recording" };
	struct buffer *out = &stream->text;

	print_summary(findings, out);
	if (!findings->list.count)
		buffer_string(out, "\nNothing is wrong.\n");
	for (enum finding_topic topic = 0; topic < TOPIC_COUNT; topic++) {
		size_t count = 0;

		vector_for_each(finding, &findings->list) {
			if (finding->topic != topic)
				continue;
			if (!count++)
				buffer_printf(out, "\n%s\n", headings[topic]);
			print_finding(finding, findings->diagnosis->session->tally.samples, out);
			output_stream_drain(stream);
		}
	}
}
