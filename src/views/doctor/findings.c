#include "views/doctor/findings.h"

#include "base/local_id.h"

static const char *checked(struct findings *findings, const char *text)
{
	findings->out_of_memory |= !text;
	return text ? text : "";
}

#define FORMAT(findings, ...) checked(findings, arena_format(&(findings)->arena, __VA_ARGS__))

/* For a shell, since people paste these commands and the paths are untrusted. */
static const char *quoted(struct findings *findings, const char *word)
{
	static const char plain[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./";
	CLEANUP(buffer_deinit) struct buffer text = {};

	if (*word && !word[strspn(word, plain)])
		return word;
	for (; *word; word++) {
		if (*word == '\'')
			buffer_string(&text, "'\\''");
		else
			buffer_char(&text, *word);
	}
	findings->out_of_memory |= text.failed;
	return FORMAT(findings, "'%s'", buffer_terminate(&text));
}

static void add(struct findings *findings, struct finding finding)
{
	const struct build_id *id = finding.object ? &finding.object->identity.build_id : NULL;
	char text[BUILD_ID_TEXT_SIZE];

	if (id && id->size && local_id_kind(id) == LOCAL_ID_NONE)
		finding.build_id = FORMAT(findings, "%s", build_id_format(id, text));
	findings->out_of_memory |= !vector_push(&findings->list, finding);
}

/* Words in capitals are for the user to fill in. */
static const char *naming_command(struct findings *findings, const struct unnamed *unnamed)
{
	const char *input = quoted(findings, findings->diagnosis->session->recording->path);
	bool has_id = unnamed->object && unnamed->object->identity.build_id.size;

	switch (unnamed->reason) {
	case UNKNOWN_FILE_MISSING:
	case UNKNOWN_FILE_UNREADABLE:
	case UNKNOWN_BUILD_ID_MISMATCH:
	case UNKNOWN_FILE_CHANGED:
	case UNKNOWN_OTHER_MACHINE:
		if (has_id)
			return FORMAT(findings, "perfsym buildid-cache --add RECORDED_BUILD_OF/%s",
				      quoted(findings, base_name(unnamed->object->identity.path)));
		return FORMAT(findings, "perfsym report -i %s --symfs COPY_OF_THE_RECORDED_ROOT",
			      input);
	case UNKNOWN_STRIPPED:
		return has_id ? FORMAT(findings,
				       "perfsym buildid-cache --debuginfod=SERVER_URL --add %s",
				       input) :
				NULL;
	case UNKNOWN_KERNEL_RESTRICTED:
		return "sudo sysctl kernel.kptr_restrict=0 kernel.perf_event_paranoid=1";
	case UNKNOWN_OTHER_BOOT:
	case UNKNOWN_NO_KERNEL_SYMBOLS:
		return FORMAT(findings, "perfsym report -i %s --kallsyms KALLSYMS_OF_THAT_BOOT",
			      input);
	case UNKNOWN_NO_JIT_MAP:
		return "perfsym record -g -- node --perf-basic-prof ...";
	case UNKNOWN_JIT_MAP_UNTRUSTED:
		return FORMAT(findings, "perfsym report -i %s --trust-paths", input);
	default:
		return NULL;
	}
}

static void gather_names(struct findings *findings, const struct tally *tally)
{
	findings->named_frames = tally->frames;
	vector_for_each(unnamed, &tally->unnamed) {
		const struct unknown_text *text = unknown_describe(unnamed->reason);

		findings->named_frames -= unnamed->frames;
		add(findings, (struct finding){
				      .topic = TOPIC_NAMES,
				      .key = text->key,
				      .cause = text->cause,
				      .samples = unnamed->samples,
				      .frames = unnamed->frames,
				      .object = unnamed->object,
				      .unnamed = unnamed->reason,
				      .command = naming_command(findings, unnamed),
			      });
	}
}

static void advise_on_copy(struct findings *findings, const struct stack_counts *counts,
			   struct finding *finding)
{
	finding->cause =
		FORMAT(findings, "%s, of %" PRIu64 " bytes", finding->cause, counts->copy_size);
	if (counts->copy_needed <= counts->copy_size) {
		finding->remedy = "no larger copy is possible; build with -fno-omit-frame-pointer";
		finding->command = "perfsym record --call-graph fp ...";
		return;
	}
	finding->stack_size = counts->copy_needed;
	finding->remedy = FORMAT(findings,
				 counts->copy_needed == LARGEST_STACK_COPY ?
					 "copy %" PRIu64 " bytes, the most that is possible" :
					 "%" PRIu64 " bytes would hold them all",
				 counts->copy_needed);
	finding->command = FORMAT(findings, "perfsym record --call-graph dwarf,%" PRIu64 " ...",
				  counts->copy_needed);
}

static void gather_unwound_stacks(struct findings *findings, const struct tally *tally)
{
	for (enum stack_end end = STACK_COMPLETE + 1; end < STACK_END_COUNT; end++) {
		const struct stack_end_text *text = stack_end_describe(end);
		struct finding finding = { TOPIC_STACKS, text->key, text->cause,
					   tally->stack_ends[end], .end = end };

		if (!finding.samples)
			continue;
		if (end == STACK_COPY_EXHAUSTED)
			advise_on_copy(findings, &findings->diagnosis->stacks, &finding);
		add(findings, finding);
	}
}

static void gather_chains(struct findings *findings, const struct diagnosis *diagnosis)
{
	static const char use_dwarf[] = "perfsym record --call-graph dwarf ...";

	vector_for_each(broken, &diagnosis->broken)
		add(findings,
		    (struct finding){
			    TOPIC_STACKS,
			    "no-frame-pointer",
			    "the chain breaks off here, as it does without frame pointers",
			    broken->stacks,
			    .object = broken->object,
			    .remedy =
				    "build it with -fno-omit-frame-pointer, or unwind from stack copies",
			    .command = use_dwarf,
		    });
	if (diagnosis->stacks.undecided)
		add(findings,
		    (struct finding){
			    TOPIC_STACKS,
			    "undecided",
			    "the chain is empty or ends in code without names, so it may or may not be whole",
			    diagnosis->stacks.undecided,
			    .remedy =
				    "mend the names first; if chains still end early, frame pointers are missing",
			    .command = use_dwarf,
		    });
	if (diagnosis->stacks.at_kernel_limit)
		add(findings, (struct finding){
				      TOPIC_STACKS,
				      "kernel-limit",
				      "the chain is as long as the kernel allows",
				      diagnosis->stacks.at_kernel_limit,
				      .command = "sudo sysctl kernel.perf_event_max_stack=1024",
			      });
}

static void gather_losses(struct findings *findings, const struct session *session)
{
	const struct tally *tally = &session->tally;
	const struct finding all[] = {
		{ TOPIC_RECORDING, "lost",
		  "records were lost, so samples are missing and mappings may be stale",
		  tally_lost(tally), .remedy = "use larger ring buffers, or a lower frequency",
		  .command = "perfsym record -m 4096 ..." },
		{ TOPIC_RECORDING, "unknown-event",
		  "samples belong to no known event, and were skipped",
		  .samples = tally->orphan_samples },
		{ TOPIC_RECORDING, "late-mapping",
		  "mappings and forks came after later samples, which may be misnamed",
		  tally->late_changes,
		  .remedy = "save the recording to a file, uncompressed, and read that" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(all); i++) {
		if (all[i].samples)
			add(findings, all[i]);
	}
	if (session->recording->unfinished)
		add(findings,
		    (struct finding){
			    TOPIC_RECORDING, "unfinished",
			    .cause =
				    "it was killed or cut short, so its last samples and its feature sections are missing" });
}

/* An insertion sort, since it is stable and each source's findings are in order already. */
static void sort_findings(struct findings *findings)
{
	struct finding *list = findings->list.items;

	for (size_t sorted = 1; sorted < findings->list.count; sorted++) {
		struct finding moved = list[sorted];
		size_t i = sorted;

		for (; i && list[i - 1].topic == moved.topic && list[i - 1].samples < moved.samples;
		     i--)
			list[i] = list[i - 1];
		list[i] = moved;
	}
}

struct error *findings_gather(const struct diagnosis *diagnosis, struct findings *findings)
{
	findings->diagnosis = diagnosis;
	gather_names(findings, &diagnosis->session->tally);
	gather_unwound_stacks(findings, &diagnosis->session->tally);
	gather_chains(findings, diagnosis);
	gather_losses(findings, diagnosis->session);
	sort_findings(findings);
	TRY_ALLOC(!findings->out_of_memory);
	return NULL;
}

void findings_deinit(struct findings *findings)
{
	vector_deinit(&findings->list);
	arena_deinit(&findings->arena);
}
