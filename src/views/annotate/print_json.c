/* The model as JSON. Counts are arrays with one number for each event, and are left out if zero. */
#include "views/annotate/print.h"

static void json_counts(struct json *json, const char *key, const struct count *row, size_t count)
{
	u64 samples = 0;

	for (size_t i = 0; row && i < count; i++)
		samples |= row[i].samples;
	if (!samples)
		return;
	json_open(json, key, '{');
	json_open(json, "samples", '[');
	for (size_t i = 0; i < count; i++)
		json_unsigned(json, NULL, row[i].samples);
	json_close(json, ']');
	json_open(json, "period", '[');
	for (size_t i = 0; i < count; i++)
		json_unsigned(json, NULL, row[i].period);
	json_close(json, ']');
	json_close(json, '}');
}

static void json_target(struct json *json, const struct listed_instruction *listed)
{
	json_open(json, "target", '{');
	json_address(json, "address", listed->instruction.target);
	if (listed->target.name) {
		json_string(json, "name", listed->target.name);
		json_unsigned(json, "offset", listed->target.offset);
	}
	json_close(json, '}');
}

static void json_frames(struct json *json, const struct source_frame *frames, size_t count)
{
	json_open(json, "frames", '[');
	for (size_t i = 0; i < count; i++) {
		json_open(json, NULL, '{');
		json_string(json, "function", frames[i].function);
		json_string(json, "file", frames[i].file);
		json_unsigned(json, "line", frames[i].line);
		json_close(json, '}');
	}
	json_close(json, ']');
}

static void json_branches(struct json *json, const struct branch_counts *counts)
{
	if (!counts->taken && !counts->entered && !counts->passes)
		return;
	json_open(json, "branches", '{');
	json_unsigned(json, "taken", counts->taken);
	json_unsigned(json, "mispredicted", counts->mispredicted);
	json_unsigned(json, "entered", counts->entered);
	json_unsigned(json, "passes", counts->passes);
	json_unsigned(json, "passes_entered", counts->passes_entered);
	json_unsigned(json, "passes_taken", counts->passes_taken);
	json_close(json, '}');
}

static void json_instruction(struct json *json, const struct annotation *annotation, u32 index)
{
	const struct listing *listing = &annotation->listing;
	const struct listed_instruction *listed = &listing->instructions.items[index];
	const u8 *bytes = listing->code.data + listing_offset(listing, listed);
	char digits[2 * MAX_INSTRUCTION_SIZE + 1] = "";
	size_t columns = annotation->events.count;

	for (size_t i = 0; i < 2 * (size_t)listed->instruction.size; i++)
		digits[i] = "0123456789abcdef"[i % 2 ? bytes[i / 2] % 16 : bytes[i / 2] / 16];
	json_open(json, NULL, '{');
	json_address(json, "address", listed->instruction.address);
	json_string(json, "bytes", digits);
	json_string(json, "mnemonic", listed->mnemonic);
	json_string(json, "operands", listed->operands);
	if (listed->instruction.target_kind)
		json_target(json, listed);
	if (listed->frame_count)
		json_frames(json, listing_frames(listing, listed), listed->frame_count);
	json_counts(json, "self", annotation_self(annotation, index), columns);
	json_counts(json, "total", &annotation->total[index * columns], columns);
	if (annotation->branches)
		json_branches(json, &annotation->branches[index]);
	json_close(json, '}');
}

void json_annotation(struct json *json, const struct annotation *annotation)
{
	json_address(json, "address", annotation->listing.address);
	json_unsigned(json, "size", annotation->listing.code.size);
	json_open(json, "instructions", '[');
	for (u32 i = 0; i < annotation->listing.instructions.count; i++)
		json_instruction(json, annotation, i);
	json_close(json, ']');
}

static void json_events(struct json *json, const struct line_counts *counts)
{
	const struct hot_functions *functions = &counts->annotator->functions;

	json_open(json, "events", '[');
	for (size_t i = 0; i < counts->events.count; i++) {
		u32 event = counts->events.events[i];

		json_open(json, NULL, '{');
		json_string(json, "name", functions->profile->events.items[event].name);
		json_unsigned(json, "samples", functions->event_counts[event].samples);
		json_unsigned(json, "period", functions->event_counts[event].period);
		json_close(json, '}');
	}
	json_close(json, ']');
}

void json_line_counts(struct json *json, const struct line_counts *counts)
{
	size_t columns = counts->events.count;

	json_events(json, counts);
	json_counts(json, "self", counts->self, columns);
	json_counts(json, "total", counts->total, columns);
	json_open(json, "files", '[');
	vector_for_each(line, &counts->lines) {
		if (line == counts->lines.items || line->file != line[-1].file) {
			json_open(json, NULL, '{');
			json_string(json, "path", line->file->path);
			json_string(json, "state", source_state_name(line->file->state));
			json_open(json, "lines", '[');
		}
		json_open(json, NULL, '{');
		json_unsigned(json, "line", line->number);
		json_string(json, "text", source_file_line(line->file, line->number));
		json_counts(json, "self", line->self, columns);
		json_counts(json, "total", line->total, columns);
		json_close(json, '}');
		if (line == vector_last(&counts->lines) || line->file != line[1].file) {
			json_close(json, ']');
			json_close(json, '}');
		}
	}
	json_close(json, ']');
}
