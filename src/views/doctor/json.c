#include "views/json.h"

#include "views/doctor/findings.h"

static void write_attempts(const struct object *object, struct json *json)
{
	json_open(json, "tried", '[');
	for (const struct attempt *attempt = object ? object->attempts : NULL; attempt;
	     attempt = attempt->next) {
		json_open(json, NULL, '{');
		json_string(json, "path", attempt->path);
		json_string(json, "refused", attempt->refusal);
		json_close(json, '}');
	}
	json_close(json, ']');
}

static void write_finding(const struct finding *finding, struct json *json)
{
	static const char *const topics[TOPIC_COUNT] = { "names", "stacks", "recording" };

	json_open(json, NULL, '{');
	json_string(json, "topic", topics[finding->topic]);
	json_string(json, "reason", finding->key);
	json_string(json, "cause", finding->cause);
	json_unsigned(json, "samples", finding->samples);
	json_unsigned(json, "frames", finding->frames);
	json_string(json, "object", finding->object ? object_display_name(finding->object) : NULL);
	json_string(json, "build_id", finding->build_id);
	write_attempts(finding->topic == TOPIC_NAMES ? finding->object : NULL, json);
	json_string(json, "runtime", finding->runtime ? finding->runtime->key : NULL);
	json_string(json, "remedy", finding->remedy);
	json_string(json, "command", finding->command);
	if (finding->stack_size)
		json_unsigned(json, "stack_size", finding->stack_size);
	json_close(json, '}');
}

void findings_print_json(const struct findings *findings, struct output_stream *stream)
{
	const struct session *session = findings->diagnosis->session;
	struct json json = { .stream = stream };

	json_open(&json, NULL, '{');
	json_string(&json, "input", session->recording->path);
	json_unsigned(&json, "samples", session->tally.samples);
	json_unsigned(&json, "frames", session->tally.frames);
	json_unsigned(&json, "named_frames", findings->named_frames);
	json_unsigned(&json, "stacks", findings->diagnosis->stacks.all);
	json_unsigned(&json, "complete_stacks", findings->diagnosis->stacks.complete);
	json_unsigned(&json, "joined_stacks", findings->diagnosis->session->tally.joined_stacks);
	json_unsigned(&json, "lost", tally_lost(&session->tally));
	json_open(&json, "findings", '[');
	vector_for_each(finding, &findings->list)
		write_finding(finding, &json);
	json_close(&json, ']');
	json_close(&json, '}');
	json_end_line(&json);
}
