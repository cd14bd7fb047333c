/* Plugs the printers into the pipeline. */
#include "base/text.h"
#include "views/script/printer.h"

#define HARDWARE_BRANCHES 4

void script_options_init(struct script_options *options)
{
	*options = (struct script_options){ .max_stack = SCRIPT_WHOLE_STACK };
	fields_init(&options->fields);
}

void script_configure_session(const struct script_options *options, struct session_options *session)
{
	u64 fields = fields_union(&options->fields);

	session->symbols.source_lines = fields & (FIELD_SRCLINE | FIELD_SRCCODE);
	session->itrace.purpose = ITRACE_FOR_LISTING;
	session->filter.relative_time = options->relative_time;
	if (options->show.round || options->dump)
		session->order = READ_BY_ROUNDS;
	if (options->dump_unsorted)
		session->order = READ_AS_STORED;
}

static bool samples_each_branch(const struct attr *attr)
{
	return attr->type == EVENT_HARDWARE && (u32)attr->config == HARDWARE_BRANCHES &&
	       attr->sample_period == 1;
}

static bool make_layout(struct printer *printer, const struct event *event, struct layout *layout)
{
	const struct script *script = printer->script;
	struct buffer *label = &printer->scratch;
	size_t length = strlen(event->name);

	label->size = 0;
	buffer_repeat(label, ' ', MAX(script->event_name_width, length) - length);
	buffer_printable(label, event->name);
	buffer_string(label, ": ");
	layout->label.size = label->size;
	layout->label.data = arena_copy(&printer->arena, label->data, label->size);
	if (label->failed || !layout->label.data)
		return false;
	layout->event = event;
	layout->fields = script->options.fields.of[event_class_of(event)].shown;
	layout->call_chains = (layout->fields & FIELD_IP) && event_has_stacks(event) &&
			      !script->options.hide_call_chains;
	layout->may_walk = (layout->fields & FIELD_SYM) && !script->options.stop_at &&
			   !script->session->options.keep_deferred_apart;
	layout->may_take_range = layout->may_walk && !script->options.hide_unresolved &&
				 !(layout->fields & (FIELD_DSOFF | FIELD_SRCLINE)) &&
				 !script->session->options.symbols.hides_frame;
	layout->stack_request = (struct stack_request){
		.max_frames = script->options.max_stack,
		.addresses_only = !(layout->fields & NAME_FIELDS) &&
				  !script->options.hide_unresolved && !script->options.stop_at,
	};
	layout->has_usual_time = (layout->fields & FIELD_TIME) && !script->options.nanoseconds &&
				 !script->options.relative_time && !script->options.delta_time;
	layout->from_to = samples_each_branch(&event->attr);
	return true;
}

struct layout *printer_make_layout(struct printer *printer, const struct event *event)
{
	if (!vector_extend(&printer->layouts, (size_t)event->index + 1))
		return NULL;

	struct layout *layout = &printer->layouts.items[event->index];

	return make_layout(printer, event, layout) ? layout : NULL;
}

static struct error *init_printer(struct view *view, void *worker, struct resolver *resolver)
{
	struct printer *printer = worker;

	printer->script = container_of(view, struct script, view);
	printer->resolver = resolver;
	return NULL;
}

static void deinit_printer(void *worker)
{
	struct printer *printer = worker;

	tracepoints_destroy(printer->tracepoints);
	code_reader_deinit(&printer->code);
	table_deinit(&printer->last_source);
	vector_deinit(&printer->layouts);
	table_deinit(&printer->other_styles);
	table_deinit(&printer->cgroup_paths);
	buffer_deinit(&printer->scratch);
	buffer_deinit(&printer->own_draft);
	arena_deinit(&printer->arena);
}

static ALWAYS_INLINE struct error *draft_sample(struct printer *printer, const struct item *item,
						const struct sample *sample, struct buffer *out,
						bool dumps, bool prints)
{
	struct line line = { printer, printer_layout(printer, item->event), item, sample, out };

	TRY_ALLOC(line.layout);
	TRY_ALLOC(draft_begin(out, &printer->entry));
	if (unlikely(dumps))
		dump_sample(&line);

	struct error *error = prints && line.layout->fields ? print_sample(&line) : NULL;

	draft_end(out, &printer->entry);
	return error;
}

static NEVER_INLINE struct error *print_to_stream(struct printer *printer, const struct item *item,
						  const struct sample *sample,
						  struct output_stream *stream)
{
	printer->own_draft.size = 0;
	TRY(draft_sample(printer, item, sample, &printer->own_draft, false, true));
	TRY(buffer_check(&printer->own_draft));

	struct bytes draft = buffer_bytes(&printer->own_draft);

	output_stream_drain(stream);
	draft_expand(&draft, &stream->text, SIZE_MAX);
	return NULL;
}

static struct error *on_sample(void *worker, const struct item *item, const struct sample *sample,
			       struct buffer *out)
{
	struct printer *printer = worker;
	const struct script_options *options = &printer->script->options;
	bool has_own_stream = item->event->index < options->event_stream_count;

	TRY(draft_sample(printer, item, sample, out, options->dump,
			 !options->dump_only && !has_own_stream));
	if (unlikely(has_own_stream) && !options->dump_only)
		return print_to_stream(printer, item, sample,
				       &options->event_streams[item->event->index]);
	return NULL;
}

static struct error *on_record(void *worker, const struct item *item, struct buffer *out)
{
	struct printer *printer = worker;

	TRY_ALLOC(draft_begin(out, &printer->entry));

	struct error *error =
		printer->script->options.dump ? dump_record(printer, item, out) : NULL;

	if (!error)
		error = print_record(printer, item, out);
	draft_end(out, &printer->entry);
	return error;
}

static struct error *emit(struct view *view, struct bytes text)
{
	const struct sink *sink = &container_of(view, struct script, view)->sink;

	return sink->write(sink->context, text);
}

static void choose_records(struct script *script, u64 fields)
{
	const struct script_options *options = &script->options;
	const struct {
		enum record_type type;
		bool wanted;
	} choices[] = {
		{ RECORD_AUXTRACE_ERROR, true },
		{ RECORD_COMM, options->show.task },
		{ RECORD_FORK, options->show.task },
		{ RECORD_EXIT, options->show.task },
		{ RECORD_MMAP, options->show.mmap },
		{ RECORD_MMAP2, options->show.mmap },
		{ RECORD_SWITCH, options->show.switches },
		{ RECORD_SWITCH_CPU_WIDE, options->show.switches },
		{ RECORD_NAMESPACES, options->show.namespaces },
		{ RECORD_CGROUP, options->show.cgroup },
		{ RECORD_LOST, options->show.lost },
		{ RECORD_FINISHED_ROUND, options->show.round },
		{ RECORD_KSYMBOL, options->show.bpf || options->show.text_poke },
		{ RECORD_BPF_EVENT, options->show.bpf },
		{ RECORD_BPF_METADATA, options->show.bpf },
		{ RECORD_TEXT_POKE, options->show.text_poke },
		{ RECORD_CALLCHAIN_DEFERRED, script->session->options.keep_deferred_apart },
	};

	for (size_t i = 0; i < ARRAY_SIZE(choices); i++) {
		if (choices[i].wanted)
			view_want(&script->shown, choices[i].type);
	}
	memcpy(script->view.wanted, script->shown.wanted, sizeof(script->view.wanted));
	if (fields & FIELD_CGROUP)
		view_want(&script->view, RECORD_CGROUP);
	if (options->dump) {
		script->view.wants_all_records = true;
		view_want(&script->view, RECORD_COMPRESSED);
		view_want(&script->view, RECORD_COMPRESSED2);
	}
}

static struct error *prepare(struct script *script)
{
	const struct recording *recording = script->session->recording;
	struct script_options *options = &script->options;
	struct text stop_at = text_from_string(options->stop_at ? options->stop_at : "");
	u64 fields = 0;

	options->dump |= options->dump_unsorted;
	TRY(fields_fit(&options->fields, recording, !options->hide_call_chains));
	vector_for_each(event, &recording->events.list) {
		script->event_name_width = MAX(script->event_name_width, strlen((*event)->name));
		script->identifies_records |= (*event)->attr.flags & ATTR_SAMPLE_ID_ALL;
		script->sample_fields |= (*event)->attr.sample_type;
		fields |= options->fields.of[event_class_of(*event)].shown;
	}
	for (struct text name; text_next_field(&stop_at, ',', &name);)
		TRY_ALLOC(interner_add(&script->stop_at, name.at, text_length(name)) !=
			  INTERNER_NONE);
	if (fields & FIELD_TRACE)
		TRY(trace_formats_create(recording, &script->trace_formats));
	choose_records(script, fields);
	script->view.serial =
		options->relative_time || options->delta_time || options->dump ||
		options->event_streams ||
		(fields & (FIELD_DATA_SRC | FIELD_CGROUP | FIELD_CALLINDENT | FIELD_SRCCODE));
	script->view.needs_no_names =
		!(fields & (FIELD_SYM | FIELD_SRCLINE | FIELD_BRSTACKSYM | FIELD_SRCCODE |
			    FIELD_DISASM | FIELDS_OF_BRANCH_CODE));
	return NULL;
}

struct error *script_print(struct session *session, const struct script_options *options,
			   struct sink sink)
{
	CLEANUP(source_files_deinit) struct source_files sources = { options->sources };
	_Atomic u64 memo_style = 0;
	struct script script = {
		.view = {
			.renders = true,
			.shares_locations = true,
			.worker_size = sizeof(struct printer),
			.worker_init = init_printer,
			.sample = on_sample,
			.record = on_record,
			.expand = draft_expand,
			.emit = emit,
			.worker_deinit = deinit_printer,
		},
		.options = *options,
		.session = session,
		.sink = sink,
		.sources = &sources,
		.memo_style = &memo_style,
	};
	struct error *error = prepare(&script);

	if (!error)
		error = session_run(session, &script.view);
	source_files_warn(&sources, session->catalog);
	trace_formats_destroy(script.trace_formats);
	interner_deinit(&script.stop_at);
	return error;
}
