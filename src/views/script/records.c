/* The lines of the --show-*-events options, and of deferred call chains on their own. */
#include "views/script/printer.h"

static struct error *remember_cgroup(struct printer *printer, const struct record *record)
{
	struct cursor body = record_body(record);
	struct table_slot *slot = table_insert(&printer->cgroup_paths, cursor_u64(&body));

	TRY_ALLOC(slot && (slot->pointer = arena_string(&printer->arena, cursor_string(&body))));
	return NULL;
}

static struct sample_id writer_of(const struct record *record)
{
	struct sample_id id = {};

	if (record->event->attr.flags & ATTR_SAMPLE_ID_ALL ||
	    !record_subject(record, &id.pid, &id.tid)) {
		sample_id_parse(record, &id);
	} else if (record->type == RECORD_FORK || record->type == RECORD_EXIT) {
		struct cursor body = record_body(record);

		cursor_skip(&body, 4 * sizeof(s32)); /* its own IDs and its parent's */
		id.time = cursor_u64(&body);
	}
	return id;
}

static struct error *print_deferred_chain(struct line *line, struct sample *sample)
{
	struct printer *printer = line->printer;
	const struct filter *filter = printer->script->session->filter;
	struct cursor body = record_body(&line->item->record);
	u64 cookie = cursor_u64(&body), count = cursor_u64(&body);
	const u8 *addresses = cursor_take_array(&body, count, sizeof(u64));

	if (!addresses)
		return record_malformed(&line->item->record);
	sample->mode = CPU_MODE_USER;
	sample->callchain = (struct words){ addresses, count, body.swap };
	if (filter && !filter_accepts(filter, printer->resolver, line->item, sample))
		return NULL;
	print_prefix(line);
	buffer_printf(line->out, "DEFERRED CALLCHAIN [cookie: %" PRIx64 "]", cookie);
	if (line->layout->call_chains)
		TRY(print_call_chain(line));
	buffer_char(line->out, '\n');
	return NULL;
}

static struct error *print_name_and_text(struct printer *printer, const struct item *item,
					 struct buffer *out)
{
	buffer_string(out, "PERF_RECORD_");
	buffer_string(out, record_type_name(item->record.type));
	return describe_record(printer->resolver, item, out);
}

struct error *print_record(struct printer *printer, const struct item *item, struct buffer *out)
{
	const struct script *script = printer->script;
	const struct record *record = &item->record;
	struct sample sample = {};
	struct line line = { .printer = printer, .item = item, .sample = &sample, .out = out };

	if (record->type == RECORD_CGROUP)
		TRY(remember_cgroup(printer, record));
	if (!view_wants(&script->shown, record->type))
		return NULL;
	if (record->type == RECORD_AUXTRACE_ERROR)
		return print_trace_error(record, out);
	if (!record->event)
		return print_name_and_text(printer, item, out);
	TRY_ALLOC(line.layout = printer_layout(printer, record->event));
	sample.id = writer_of(record);
	if (record->type == RECORD_CALLCHAIN_DEFERRED)
		return print_deferred_chain(&line, &sample);
	if (!filter_accepts_cpu(script->session->filter, sample.id.cpu))
		return NULL;
	print_prefix(&line);
	return print_name_and_text(printer, item, out);
}
