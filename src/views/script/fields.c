#include "views/script/fields.h"

#include "base/text.h"
#include "hwtrace/detail.h"
#include "pipeline/resolver.h"

#define WHO_AND_WHEN (FIELD_COMM | FIELD_TID | FIELD_CPU | FIELD_TIME | FIELD_EVENT)
#define WHERE (FIELD_IP | FIELD_SYM | FIELD_SYMOFF | FIELD_DSO)
#define USUAL (WHO_AND_WHEN | WHERE | FIELD_PERIOD)
#define MEMORY_ACCESS                                                                          \
	(FIELD_ADDR | FIELD_DATA_SRC | FIELD_WEIGHT | FIELD_PHYS_ADDR | FIELD_DATA_PAGE_SIZE | \
	 FIELD_CODE_PAGE_SIZE | FIELD_INS_LAT | FIELD_RETIRE_LAT)
#define PAYLOADS (FIELD_TRACE | FIELD_BPF_OUTPUT)

static const struct {
	const char *prefix, *name;
	u64 defaults;
	u64 payload; /* which of PAYLOADS it can have */
} classes[CLASS_COUNT] = {
	[CLASS_HARDWARE] = { "hw", "hardware", USUAL, 0 },
	[CLASS_SOFTWARE] = { "sw", "software", USUAL | FIELD_BPF_OUTPUT, FIELD_BPF_OUTPUT },
	[CLASS_TRACEPOINT] = { "trace", "tracepoint", WHO_AND_WHEN | FIELD_TRACE, PAYLOADS },
	[CLASS_HW_CACHE] = { NULL, "hardware-cache", USUAL, 0 },
	[CLASS_RAW] = { "raw", "raw", USUAL | MEMORY_ACCESS, 0 },
	[CLASS_BREAKPOINT] = { "break", "breakpoint", USUAL, 0 },
	[CLASS_SYNTH] = { "synth", "synthesized", WHO_AND_WHEN | WHERE | FIELD_SYNTH, 0 },
	[CLASS_OTHER] = { NULL, "other", USUAL, 0 },
};

/* In the order in which perf checks them, which decides the message. */
static const struct field {
	const char *name;
	u64 bit;
	u64 needs; /* one of these sample fields */
	const char *attribute;
	bool decoded; /* a hardware trace can supply it */
} known_fields[] = {
	{ "ip", FIELD_IP, SAMPLE_IP, "IP", false },
	{ "addr", FIELD_ADDR, SAMPLE_ADDR, "ADDR", true },
	{ "data_src", FIELD_DATA_SRC, SAMPLE_DATA_SRC, "DATA_SRC", true },
	{ "weight", FIELD_WEIGHT, SAMPLE_WEIGHT | SAMPLE_WEIGHT_STRUCT, "WEIGHT", true },
	{ "sym", FIELD_SYM, SAMPLE_IP | SAMPLE_ADDR, "IP", false },
	{ "symoff", FIELD_SYMOFF, SAMPLE_IP | SAMPLE_ADDR, "IP", false },
	{ "dso", FIELD_DSO, SAMPLE_IP | SAMPLE_ADDR, "IP", false },
	{ "pid", FIELD_PID, SAMPLE_TID, "TID", false },
	{ "tid", FIELD_TID, SAMPLE_TID, "TID", false },
	{ "time", FIELD_TIME, SAMPLE_TIME, "TIME", false },
	{ "cpu", FIELD_CPU, SAMPLE_CPU, "CPU", true },
	{ "iregs", FIELD_IREGS, SAMPLE_REGS_INTR, "IREGS", true },
	{ "uregs", FIELD_UREGS, SAMPLE_REGS_USER, "UREGS", false },
	{ "phys_addr", FIELD_PHYS_ADDR, SAMPLE_PHYS_ADDR, "PHYS_ADDR", true },
	{ "data_page_size", FIELD_DATA_PAGE_SIZE, SAMPLE_DATA_PAGE_SIZE, "DATA_PAGE_SIZE", false },
	{ "code_page_size", FIELD_CODE_PAGE_SIZE, SAMPLE_CODE_PAGE_SIZE, "CODE_PAGE_SIZE", false },
	{ "ins_lat", FIELD_INS_LAT, SAMPLE_WEIGHT_STRUCT, "WEIGHT_STRUCT", false },
	{ "cgroup", FIELD_CGROUP, SAMPLE_CGROUP, "CGROUP", false },
	{ "retire_lat", FIELD_RETIRE_LAT, SAMPLE_WEIGHT_STRUCT, "WEIGHT_STRUCT", false },
	{ .name = "comm", .bit = FIELD_COMM },
	{ .name = "misc", .bit = FIELD_MISC },
	{ .name = "tod", .bit = FIELD_TOD },
	{ .name = "period", .bit = FIELD_PERIOD },
	{ .name = "event", .bit = FIELD_EVENT },
	{ .name = "flags", .bit = FIELD_FLAGS },
	{ .name = "trace", .bit = FIELD_TRACE },
	{ .name = "synth", .bit = FIELD_SYNTH },
	{ .name = "callindent", .bit = FIELD_CALLINDENT },
	{ .name = "dsoff", .bit = FIELD_DSOFF },
	{ .name = "srcline", .bit = FIELD_SRCLINE },
	{ .name = "brstack", .bit = FIELD_BRSTACK },
	{ .name = "brstacksym", .bit = FIELD_BRSTACKSYM },
	{ .name = "brstackoff", .bit = FIELD_BRSTACKOFF },
	{ .name = "bpf-output", .bit = FIELD_BPF_OUTPUT },
	{ .name = "insnlen", .bit = FIELD_INSNLEN },
	{ .name = "insn", .bit = FIELD_INSN },
	{ .name = "disasm", .bit = FIELD_DISASM },
	{ .name = "srccode", .bit = FIELD_SRCCODE },
	{ .name = "brstackinsn", .bit = FIELD_BRSTACKINSN },
	{ .name = "brstackinsnlen", .bit = FIELD_BRSTACKINSNLEN },
	{ .name = "brstackdisasm", .bit = FIELD_BRSTACKDISASM },
};

#define for_each_field(field)                            \
	for (const struct field *(field) = known_fields; \
	     (field) < known_fields + ARRAY_SIZE(known_fields); (field)++)

static const char *const unsupported_fields[] = {
	"brcntr", "ipc", "machine_pid", "metric", "vcpu",
};

enum event_class event_class_of(const struct event *event)
{
	if (event->attr.type <= EVENT_BREAKPOINT)
		return event->attr.type;
	return event->attr.type == EVENT_TRACE_NOTE ? CLASS_SYNTH : CLASS_OTHER;
}

void fields_init(struct fields *fields)
{
	for (size_t i = 0; i < CLASS_COUNT; i++)
		fields->of[i] = (struct class_fields){ .shown = classes[i].defaults };
}

u64 fields_union(const struct fields *fields)
{
	u64 shown = 0;

	for (size_t i = 0; i < CLASS_COUNT; i++)
		shown |= fields->of[i].shown;
	return shown;
}

static struct error *find_field(struct text name, const struct field **found)
{
	for_each_field(field)
	{
		if (text_equals(name, field->name)) {
			*found = field;
			return NULL;
		}
	}
	for (size_t i = 0; i < ARRAY_SIZE(unsupported_fields); i++) {
		if (text_equals(name, unsupported_fields[i]))
			return error_because(REASON_NOT_IMPLEMENTED,
					     error_create(ERROR_USAGE,
							  "the field '%s' is not supported",
							  unsupported_fields[i]));
	}
	return error_create(ERROR_USAGE, "Invalid field requested: '%.*s'", (int)text_length(name),
			    name.at);
}

struct edit {
	u64 added, removed;
	bool relative, absolute;
};

static struct error *parse_list(struct text list, struct edit *edit)
{
	for (struct text name; text_next_field(&list, ',', &name);) {
		const struct field *field;

		if (!text_length(name))
			continue;

		bool removes = *name.at == '-', has_sign = removes || *name.at == '+';

		name.at += has_sign;
		edit->relative |= has_sign;
		edit->absolute |= !has_sign;
		TRY(find_field(name, &field));
		edit->added = removes ? edit->added & ~field->bit : edit->added | field->bit;
		edit->removed = removes ? edit->removed | field->bit : edit->removed & ~field->bit;
	}
	if (edit->relative && edit->absolute)
		return error_create(ERROR_USAGE, "Cannot mix +-field with overridden fields");
	return NULL;
}

static u64 meaningless_for(enum event_class class)
{
	return PAYLOADS & ~classes[class].payload;
}

static void apply_edit(struct class_fields *fields, enum event_class class, const struct edit *edit)
{
	if (!edit->relative) {
		fields->overridden |= fields->edited;
		fields->shown = fields->demanded = fields->ignored = 0;
	}
	fields->shown = (fields->shown | edit->added) & ~edit->removed & ~meaningless_for(class);
	fields->demanded &= fields->shown;
	fields->ignored |= edit->added & meaningless_for(class);
	fields->edited = true;
	fields->hidden = false;
}

static struct error *edit_class(struct fields *fields, struct text prefix, const struct edit *edit)
{
	for (size_t i = 0; i < CLASS_COUNT; i++) {
		if (!classes[i].prefix || !text_equals(prefix, classes[i].prefix))
			continue;
		for_each_field(field)
		{
			if (field->bit & edit->added & meaningless_for(i))
				return error_create(ERROR_USAGE, "'%s' not valid for %s events",
						    field->name, classes[i].name);
		}
		apply_edit(&fields->of[i], i, edit);
		fields->of[i].hidden = !edit->relative && !edit->absolute;
		return NULL;
	}
	return error_create(ERROR_USAGE, "Invalid event type in field string: '%.*s'",
			    (int)text_length(prefix), prefix.at);
}

struct error *fields_edit(struct fields *fields, const char *argument)
{
	const char *colon = strchr(argument, ':');
	struct edit edit = {};

	TRY(parse_list(text_from_string(colon ? colon + 1 : argument), &edit));
	if (colon)
		return edit_class(fields, (struct text){ argument, colon }, &edit);
	if (!edit.relative && !edit.absolute)
		return error_create(ERROR_USAGE, "Cannot set fields to 'none' for all event types");
	for (size_t i = 0; i < CLASS_COUNT; i++) {
		apply_edit(&fields->of[i], i, &edit);
		fields->of[i].demanded |= edit.added;
	}
	return NULL;
}

static bool has_every_branch(const struct recording *recording)
{
	vector_for_each(event, &recording->events.list) {
		if ((*event)->attr.branch_sample_type & BRANCH_ANY)
			return true;
	}
	return recording->has_auxtrace;
}

static struct error *fit_to_event(struct class_fields *fields, const struct event *event,
				  const struct recording *recording)
{
	for_each_field(field)
	{
		if (!(fields->shown & field->bit) || !field->needs ||
		    event_has(event, field->needs))
			continue;
		if (!(fields->demanded & field->bit))
			fields->shown &= ~field->bit;
		else if (!field->decoded || !recording->has_auxtrace)
			/* perf2bolt looks for these very words. */
			return error_create(ERROR_UNSUPPORTED,
					    "Samples for '%s' event do not have %s attribute set. "
					    "Cannot print '%s' field.",
					    event->name, field->attribute, field->name);
	}
	if ((fields->shown & FIELD_SYMOFF) && !(fields->shown & FIELD_SYM))
		return error_create(ERROR_UNSUPPORTED,
				    "Display of offsets requested but symbol is not selected.");
	if ((fields->shown & FIELD_SRCLINE) && !(fields->shown & FIELD_IP))
		return error_create(
			ERROR_UNSUPPORTED,
			"Display of source line number requested but sample IP is not selected.");
	if ((fields->shown & FIELDS_OF_BRANCH_CODE) && !has_every_branch(recording))
		return error_create(ERROR_UNSUPPORTED,
				    "the code between branches can be shown only if all branches "
				    "were sampled, as by `record -b`");
	if ((fields->shown & FIELD_TOD) && !recording->environment.has_clock_data)
		return error_create(ERROR_UNSUPPORTED,
				    "Can't provide 'tod' time, missing clock data. "
				    "Please record with -k/--clockid option.");
	return NULL;
}

/* As in perf, the first event of a class speaks for all, so that their columns line up. */
static const struct event *first_of_class(const struct recording *recording, enum event_class class)
{
	const struct event *dummy = NULL;

	vector_for_each(event, &recording->events.list) {
		if (event_class_of(*event) != class)
			continue;
		if (!event_is_dummy(*event))
			return *event;
		dummy = *event;
	}
	return dummy;
}

static struct error *fit_class(struct class_fields *fields, enum event_class class,
			       const struct recording *recording)
{
	const struct event *event = first_of_class(recording, class);

	if (fields->shown & FIELD_DSOFF)
		fields->shown |= FIELD_DSO;
	if (!event && fields->hidden && class != CLASS_SYNTH)
		return error_create(
			ERROR_UNSUPPORTED,
			"%s events do not exist. Remove corresponding -F option to proceed.",
			classes[class].name);
	if (!event || event_is_dummy(event) || recording_has_feature(recording, FEATURE_STAT))
		return NULL;
	if (fields->overridden)
		log_warning(recording->options.log,
			    "Overriding previous field request for %s events.",
			    classes[class].name);
	for_each_field(field)
	{
		if (fields->ignored & field->bit)
			log_warning(recording->options.log,
				    "'%s' not valid for %s events. Ignoring.", field->name,
				    classes[class].name);
	}
	return fit_to_event(fields, event, recording);
}

struct error *fields_fit(struct fields *fields, const struct recording *recording, bool call_chains)
{
	struct class_fields *tracepoints = &fields->of[CLASS_TRACEPOINT];

	for (size_t i = 0; i < CLASS_COUNT; i++)
		TRY(fit_class(&fields->of[i], i, recording));
	vector_for_each(event, &recording->events.list) {
		if (call_chains && !tracepoints->edited &&
		    event_class_of(*event) == CLASS_TRACEPOINT && event_has_stacks(*event))
			tracepoints->shown |= WHERE;
	}
	return NULL;
}
