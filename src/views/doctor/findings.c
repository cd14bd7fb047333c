#include "views/doctor/findings.h"

#include "base/local_id.h"

static const char *checked(struct findings *findings, const char *text)
{
	findings->out_of_memory |= !text;
	return text ? text : "";
}

#define FORMAT(findings, ...) checked(findings, arena_format(&(findings)->arena, __VA_ARGS__))

static void add(struct findings *findings, struct finding finding)
{
	const struct build_id *id = finding.object ? &finding.object->identity.build_id : NULL;
	char text[BUILD_ID_TEXT_SIZE];

	if (id && id->size && local_id_kind(id) == LOCAL_ID_NONE)
		finding.build_id = FORMAT(findings, "%s", build_id_format(id, text));
	if (!finding.process && finding.topic != TOPIC_RECORDING) {
		finding.process = survey_find(&findings->diagnosis->processes, finding.object);
		finding.runtime = surveyed_runtime(finding.process);
	}
	findings->out_of_memory |= !vector_push(&findings->list, finding);
}

enum unknown_reason unnamed_reason(const struct unnamed *unnamed)
{
	return unnamed->object && runtime_is_code_path(unnamed->object->identity.path) ?
		       UNKNOWN_NO_JIT_MAP :
		       unnamed->reason;
}

static void gather_names(struct findings *findings, const struct tally *tally)
{
	findings->named_frames = tally->frames;
	vector_for_each(unnamed, &tally->unnamed) {
		enum unknown_reason reason = unnamed_reason(unnamed);

		findings->named_frames -= unnamed->frames;
		add(findings, (struct finding){
				      .topic = TOPIC_NAMES,
				      .key = unknown_describe(reason)->key,
				      .cause = unknown_describe(reason)->cause,
				      .samples = unnamed->samples,
				      .frames = unnamed->frames,
				      .kind = FINDING_UNNAMED,
				      .unnamed = reason,
				      .object = unnamed->object,
			      });
	}
}

/* Every frame may have a name, and the profile still say nothing about the program. */
static void gather_interpreter(struct findings *findings, enum runtime_id id)
{
	struct finding finding = { TOPIC_NAMES, "interpreter-only", .kind = FINDING_INTERPRETER,
				   .runtime = &runtimes[id] };

	vector_for_each(process, &findings->diagnosis->processes.list) {
		if (!(process->runtimes & BIT(id)) || process->has_generated_names)
			continue;
		finding.samples += process->interpreter_samples;
		if (!finding.process ||
		    (COMPARE(process->interpreter_samples, finding.process->interpreter_samples) ?:
			     COMPARE(finding.process->pid, process->pid)) > 0)
			finding.process = process;
	}
	if (!finding.samples)
		return;
	finding.cause = FORMAT(findings, "only the interpreter shows, and no %s function",
			       finding.runtime->name);
	add(findings, finding);
}

static void describe_copy(struct findings *findings, struct finding *finding)
{
	const struct stack_quality *counts = &findings->diagnosis->stacks;

	finding->cause =
		FORMAT(findings, "%s, of %" PRIu64 " bytes", finding->cause, counts->copy_size);
	if (counts->copy_needed > counts->copy_size)
		finding->stack_size = counts->copy_needed;
	else if (counts->copy_size < LARGEST_STACK_COPY)
		finding->stack_size = LARGEST_STACK_COPY;
}

static void gather_unwound_stacks(struct findings *findings, const struct tally *tally)
{
	for (enum stack_end end = STACK_COMPLETE + 1; end < STACK_END_COUNT; end++) {
		const struct stack_end_text *text = stack_end_describe(end);
		struct finding finding = { TOPIC_STACKS,
					   text->key,
					   text->cause,
					   tally->stack_ends[end],
					   .kind = FINDING_STACK_END,
					   .end = end };

		if (!finding.samples)
			continue;
		if (end == STACK_COPY_EXHAUSTED)
			describe_copy(findings, &finding);
		add(findings, finding);
	}
}

static void add_counted(struct findings *findings, const struct finding *all, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (all[i].samples)
			add(findings, all[i]);
	}
}

static void gather_chains(struct findings *findings, const struct diagnosis *diagnosis)
{
	const struct finding others[] = {
		{ TOPIC_STACKS, "undecided",
		  "the chain is empty or ends in code without names, so it may or may not be whole",
		  diagnosis->stacks.undecided, .kind = FINDING_UNDECIDED_CHAIN },
		{ TOPIC_STACKS, "skipped-caller",
		  "the leaf has no frame of its own, so the chain misses its caller",
		  diagnosis->session->tally.skipped_callers, .kind = FINDING_SKIPPED_CALLER },
		{ TOPIC_STACKS, "kernel-limit", "the chain is as long as the kernel allows",
		  diagnosis->stacks.at_kernel_limit, .kind = FINDING_KERNEL_LIMIT },
	};

	vector_for_each(broken, &diagnosis->broken)
		add(findings,
		    (struct finding){
			    TOPIC_STACKS,
			    "no-frame-pointer",
			    "the chain breaks off here, as it does without frame pointers",
			    broken->stacks,
			    .kind = FINDING_BROKEN_CHAIN,
			    .object = broken->object,
		    });
	add_counted(findings, others, ARRAY_SIZE(others));
}

static void gather_losses(struct findings *findings, const struct session *session)
{
	const struct tally *tally = &session->tally;
	const struct finding all[] = {
		{ TOPIC_RECORDING, "lost",
		  "records were lost, so samples are missing and mappings may be stale",
		  tally_lost(tally), .kind = FINDING_LOST },
		{ TOPIC_RECORDING, "unknown-event",
		  "samples belong to no known event, and were skipped",
		  .samples = tally->orphan_samples },
		{ TOPIC_RECORDING, "late-mapping",
		  "mappings and forks came after later samples, which may be misnamed",
		  tally->late_changes, .kind = FINDING_LATE_MAPPING },
	};

	add_counted(findings, all, ARRAY_SIZE(all));
	if (!session->recording->unfinished)
		return;

	const char *cause = FORMAT(
		findings, "it was killed or cut short, so its last samples%s are missing",
		session->recording->form == RECORDING_PIPE ? "" : " and its feature sections");

	add(findings, (struct finding){ TOPIC_RECORDING, "unfinished", cause });
}

static void gather_emptiness(struct findings *findings, const struct tally *tally)
{
	bool is_filtered = tally->census.samples || tally_empty_filter(tally) != FILTER_KIND_COUNT;

	if (tally->samples)
		return;
	add(findings,
	    (struct finding){ TOPIC_RECORDING, "no-samples",
			      is_filtered ? "no sample was selected, so there is nothing to judge" :
					    "it has no samples, so there is nothing to judge" });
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
	for (enum runtime_id id = 0; id < RUNTIME_COUNT; id++) {
		if (runtimes[id].interpreter)
			gather_interpreter(findings, id);
	}
	gather_unwound_stacks(findings, &diagnosis->session->tally);
	gather_chains(findings, diagnosis);
	gather_losses(findings, diagnosis->session);
	gather_emptiness(findings, &diagnosis->session->tally);
	sort_findings(findings);
	TRY_ALLOC(!findings->out_of_memory);
	return NULL;
}

struct error *findings_add_damage(struct findings *findings, const struct error *damage)
{
	add(findings, (struct finding){ TOPIC_RECORDING, "damaged",
					FORMAT(findings, "%s", damage->message) });
	TRY_ALLOC(!findings->out_of_memory);
	return NULL;
}

void findings_deinit(struct findings *findings)
{
	vector_deinit(&findings->list);
	arena_deinit(&findings->arena);
}
