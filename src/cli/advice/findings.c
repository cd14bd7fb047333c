/* A remedy for each of doctor's findings, and a command that works when it is pasted. */
#include <unistd.h>

#include "base/shell.h"
#include "cli/advice/advice.h"
#include "cli/advice/adviser.h"
#include "cli/record_values.h"
#include "tools/record/options.h"

#define LOWER_FREQUENCY_DIVISOR 4
#define LARGER_RINGS_FACTOR 4
#define FEWEST_ADVISED_PAGES 4096U
#define DEEPER_CHAINS_FACTOR 8
/* A chain must leave room for the rest of its sample, in a record of at most 64 KiB. */
#define DEEPEST_ADVISED_CHAIN 4096U

const char *adviser_keep(struct adviser *adviser, struct buffer *text)
{
	const char *kept = arena_string(&adviser->findings->arena, buffer_terminate(text));

	adviser->findings->out_of_memory |= !kept || text->failed;
	buffer_deinit(text);
	return kept;
}

const char *adviser_format(struct adviser *adviser, const char *format, ...)
{
	struct buffer text = {};
	va_list arguments;

	va_start(arguments, format);
	buffer_vprintf(&text, format, arguments);
	va_end(arguments);
	return adviser_keep(adviser, &text) ?: "";
}

const char *adviser_rerun(struct adviser *adviser, struct rerun_change change)
{
	struct buffer text = {};

	rerun_print(&adviser->rerun, change, &text);
	return adviser_keep(adviser, &text);
}

static const char *quoted(struct adviser *adviser, const char *word)
{
	struct buffer text = {};

	buffer_shell_word(&text, word);
	return adviser_keep(adviser, &text) ?: "";
}

static const char *report_with(struct adviser *adviser, const char *option)
{
	const struct recording *recording = adviser->session->recording;

	return adviser_format(adviser, "perfsym report%s -i %s %s",
			      recording->options.force ? " -f" : "",
			      quoted(adviser, recording->path), option);
}

static const char *record_with_call_graph(struct adviser *adviser, const char *mode)
{
	return adviser_rerun(adviser,
			     (struct rerun_change){
				     .dropped = CALL_GRAPH_OPTIONS,
				     .added = adviser_format(adviser, "--call-graph %s", mode),
			     });
}

static const char *download_command(struct adviser *adviser)
{
	const char *path = adviser->session->recording->path;

	/* --add takes a list. */
	if (strchr(path, ',') || strcmp(path, "-") == 0)
		return adviser_format(adviser, "DEBUGINFOD_URLS=SERVER_URL perfsym report -i %s",
				      quoted(adviser, path));
	return adviser_format(adviser, "perfsym buildid-cache --debuginfod=SERVER_URL --add %s",
			      quoted(adviser, path));
}

/* Words in capitals are for the user to fill in. */
static const char *naming_command(struct adviser *adviser, const struct finding *finding)
{
	bool has_id = finding->object && finding->object->identity.build_id.size;

	switch (finding->unnamed) {
	case UNKNOWN_FILE_MISSING:
	case UNKNOWN_FILE_UNREADABLE:
	case UNKNOWN_BUILD_ID_MISMATCH:
	case UNKNOWN_FILE_CHANGED:
	case UNKNOWN_FILE_UNIDENTIFIED:
	case UNKNOWN_OTHER_MACHINE:
		if (!has_id)
			return report_with(adviser, "--symfs COPY_OF_THE_RECORDED_ROOT");
		return adviser_format(adviser, "perfsym buildid-cache --add RECORDED_BUILD_OF/%s",
				      quoted(adviser, base_name(finding->object->identity.path)));
	case UNKNOWN_FILE_AMBIGUOUS:
		return report_with(adviser, "--symfs COPY_OF_THE_RECORDED_ROOT");
	case UNKNOWN_STRIPPED:
		return has_id ? download_command(adviser) : NULL;
	case UNKNOWN_KERNEL_RESTRICTED:
		return "sudo sysctl kernel.kptr_restrict=0 kernel.perf_event_paranoid=1";
	case UNKNOWN_OTHER_BOOT:
	case UNKNOWN_NO_KERNEL_SYMBOLS:
		return report_with(adviser, "--kallsyms KALLSYMS_OF_THAT_BOOT");
	case UNKNOWN_JIT_MAP_UNTRUSTED:
		return report_with(adviser, "--trust-paths");
	default:
		return NULL;
	}
}

static void advise_on_names(struct adviser *adviser, struct finding *finding)
{
	if (finding->unnamed == UNKNOWN_NO_JIT_MAP) {
		advise_on_runtime(adviser, finding);
		return;
	}
	if (finding->unnamed != UNKNOWN_FILE_UNREADABLE)
		finding->remedy = advice_for_unnamed(finding->unnamed);
	finding->command = naming_command(adviser, finding);
}

static void advise_on_copy(struct adviser *adviser, struct finding *finding)
{
	if (adviser->findings->diagnosis->stacks.by_recorder) {
		finding->remedy =
			"the rest is read from the running thread, which takes joining, the right to trace it and a CPU to spare";
		if (finding->stack_size)
			finding->command = record_with_call_graph(adviser, "auto,65528");
		return;
	}
	if (!finding->stack_size) {
		finding->remedy = "no larger copy is possible; have the recorder unwind beyond it";
		finding->command = record_with_call_graph(adviser, "auto");
		return;
	}
	finding->remedy =
		adviser_format(adviser,
			       finding->stack_size == LARGEST_STACK_COPY ?
				       "copy %" PRIu64 " bytes, the most that is possible" :
				       "%" PRIu64 " bytes would hold them all",
			       finding->stack_size);
	finding->command = record_with_call_graph(
		adviser, adviser_format(adviser, "dwarf,%" PRIu64, finding->stack_size));
}

/* An -m for more than the recording had, or NULL if it had the most that is possible. */
static const char *larger_rings(struct adviser *adviser)
{
	struct record_options had = {};
	u64 page_size = sysconf(_SC_PAGESIZE);

	vector_for_each(given, &adviser->rerun.options) {
		if (!given->argument || !option_is_among(&given->option, "mmap-pages"))
			continue;

		struct error *error = record_set_ring_sizes(&had, given->argument);

		if (error) /* perf takes larger ones */
			had.ring_size = LARGEST_RING;
		error_destroy(error);
	}
	if (had.ring_size >= LARGEST_RING)
		return NULL;

	u64 size = MIN((u64)had.ring_size * LARGER_RINGS_FACTOR, (u64)LARGEST_RING);
	u64 pages = MAX(size / page_size, (u64)FEWEST_ADVISED_PAGES);

	if (had.aux_size)
		return adviser_format(adviser, "-m %" PRIu64 ",%" PRIu64, pages,
				      had.aux_size / page_size);
	return adviser_format(adviser, "-m %" PRIu64, pages);
}

/* Larger rings would do as well, but an ordinary user may not lock more memory. */
static void advise_on_losses(struct adviser *adviser, struct finding *finding)
{
	const struct events *events = &adviser->session->recording->events;
	const struct attr *attr = events->list.count ? &events->list.items[0]->attr : NULL;
	struct rerun_change change = { .dropped = "mmap-pages", .added = larger_rings(adviser) };

	if (attr && attr->flags & ATTR_FREQ)
		change = (struct rerun_change){
			.dropped = "freq",
			.added = adviser_format(adviser, "-F %" PRIu64,
						attr->sample_period / LOWER_FREQUENCY_DIVISOR + 1),
		};
	finding->remedy = change.added ? "use a lower frequency, or larger ring buffers" :
					 "use a longer period, or fewer events";
	finding->command = change.added ? adviser_rerun(adviser, change) : NULL;
}

static void advise_on_stack_end(struct adviser *adviser, struct finding *finding)
{
	if (finding->end == STACK_COPY_EXHAUSTED) {
		advise_on_copy(adviser, finding);
	} else if (finding->end == STACK_NOT_COPIED &&
		   !adviser->findings->diagnosis->stacks.by_recorder) {
		finding->remedy =
			"have the recorder read beyond a page that the kernel cannot copy";
		finding->command = record_with_call_graph(adviser, "auto");
	} else if (finding->end == STACK_SHORTENED) {
		advise_on_losses(adviser, finding);
		finding->remedy = "use a lower frequency";
	} else if (finding->end == STACK_NO_RULE && finding->runtime == &runtimes[RUNTIME_GO]) {
		finding->remedy = "Go's code has frame pointers, so let the kernel follow them";
		finding->command = record_with_call_graph(adviser, "fp");
	} else if (finding->end == STACK_NO_RULE && finding->runtime == &runtimes[RUNTIME_JAVA]) {
		advise_on_runtime(adviser, finding);
	} else if (finding->end != STACK_TOO_DEEP) { /* doctor has no --max-stack to raise */
		finding->remedy = advice_for_stack_end(finding->end);
	}
}

static void advise_on_broken_chain(struct adviser *adviser, struct finding *finding)
{
	if (finding->runtime == &runtimes[RUNTIME_JAVA] && finding->object &&
	    finding->object->identity.kind == OBJECT_JIT) {
		advise_on_runtime(adviser, finding);
		return;
	}
	/* A C compiler's flag is no use to those who build Go, or who build nothing. */
	finding->remedy =
		finding->runtime ?
			"have the recorder unwind" :
			"build it with -fno-omit-frame-pointer, or have the recorder unwind";
	finding->command = record_with_call_graph(adviser, "auto");
}

static void advise_on_depth(struct adviser *adviser, struct finding *finding)
{
	const struct stack_quality *stacks = &adviser->findings->diagnosis->stacks;
	u64 deeper = MIN((stacks->kernel_limit + 1) * DEEPER_CHAINS_FACTOR, DEEPEST_ADVISED_CHAIN);

	if (stacks->asked_depth)
		finding->remedy = adviser_format(
			adviser, "the recording asked for a depth of %" PRIu64 "; leave that out",
			stacks->asked_depth);
	if (stacks->kernel_limit < USUAL_KERNEL_LIMIT) {
		/* Otherwise the depth is among an event's terms, which a rerun would keep. */
		if (rerun_has(&adviser->rerun, "call-graph"))
			finding->command = record_with_call_graph(adviser, "fp");
	} else if (deeper > stacks->kernel_limit) {
		finding->command = adviser_format(
			adviser, "sudo sysctl kernel.perf_event_max_stack=%" PRIu64, deeper);
	}
}

static void advise(struct adviser *adviser, struct finding *finding)
{
	switch (finding->kind) {
	case FINDING_UNNAMED:
		advise_on_names(adviser, finding);
		break;
	case FINDING_INTERPRETER:
		advise_on_runtime(adviser, finding);
		break;
	case FINDING_STACK_END:
		advise_on_stack_end(adviser, finding);
		break;
	case FINDING_BROKEN_CHAIN:
		advise_on_broken_chain(adviser, finding);
		break;
	case FINDING_UNDECIDED_CHAIN:
		finding->remedy =
			"mend the names first; if chains still end early, frame pointers are missing";
		finding->command = record_with_call_graph(adviser, "auto");
		break;
	case FINDING_SKIPPED_CALLER:
		finding->remedy = "have the recorder unwind, which needs no frame pointers";
		finding->command = record_with_call_graph(adviser, "auto");
		break;
	case FINDING_KERNEL_LIMIT:
		advise_on_depth(adviser, finding);
		break;
	case FINDING_LOST:
		advise_on_losses(adviser, finding);
		break;
	case FINDING_LATE_MAPPING:
		finding->remedy = "save the recording to a file, uncompressed, and read that";
		break;
	case FINDING_WITHOUT_REMEDY:
		break;
	}
}

struct error *advice_for_findings(struct findings *findings)
{
	struct adviser adviser = { .findings = findings, .session = findings->diagnosis->session };
	struct error *error = rerun_init(&adviser.rerun, adviser.session->recording);

	for (size_t i = 0; !error && i < findings->list.count; i++)
		advise(&adviser, &findings->list.items[i]);
	rerun_deinit(&adviser.rerun);
	TRY(error);
	TRY_ALLOC(!findings->out_of_memory);
	return NULL;
}
