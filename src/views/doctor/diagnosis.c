#include "views/doctor/diagnosis.h"

#include "pipeline/unwinding/marks.h"
#include "tools/record/stack_pointer.h"

#define COPY_GRANULE (4 * KIB)

struct examiner {
	struct view view;
	struct diagnosis *diagnosis;
	struct table broken; /* as in a worker */
};

struct examining_worker {
	struct resolver *resolver;
	enum arch arch;
	struct stack_quality stacks;
	struct table broken; /* by the object's address */
	struct process_survey processes;
};

/* The first functions of a thread or a fiber, and the first that are the program's own. */
static bool begins_a_thread(const char *function)
{
	static const char *const names[] = {
		"main",
		"_start",
		"__libc_start_main",
		"__libc_start_call_main",
		"start_thread",
		"thread_start",
		"clone",
		"clone3",
		"__clone",
		"__clone3",
		"__libc_init",
		"__start_thread",
		"_dl_start",
		"_dl_start_user",
		"runtime.goexit",
		"runtime.goexit.abi0",
		"runtime.mstart",
		"runtime.mstart.abi0",
		"runtime.rt0_go.abi0",
		"runtime.mcall",
		"__start_context",
		"__startcontext",
		"make_fcontext",
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (strcmp(function, names[i]) == 0)
			return true;
	}
	return false;
}

static bool is_thread_start(struct location *location)
{
	enum {
		NOT_ASKED,
		NO,
		YES
	};

	if (location->memo.number == NOT_ASKED)
		location->memo.number =
			location->symbol.name && begins_a_thread(location->symbol.name) ? YES : NO;
	return location->memo.number == YES;
}

/* A frame's memo: what is known of it, and for which process that has been noted. */
union frame_notes {
	union memo memo;
	struct {
		s32 pid;
		u8 traits; /* see survey_note_location() */
		bool is_known, is_thread_start, is_code;
	};
};

static struct error *note_frame(struct examining_worker *worker, s32 pid, const struct frame *frame,
				union frame_notes *notes)
{
	struct location *location = frame->location;

	*notes = (union frame_notes){
		.pid = pid,
		.is_known = true,
		.is_thread_start = is_thread_start(location),
		.is_code = location->object && location->symbol.reason != UNKNOWN_NOT_CODE,
	};
	if (location->object)
		TRY(survey_note_location(&worker->processes, pid, location, &notes->traits));
	resolver_keep_memo(worker->resolver, frame, notes->memo);
	return NULL;
}

/* How far a stack's user part makes sense. */
struct reach {
	bool has_user_part, is_whole;
	const struct location *last_sound;
};

static struct error *survey_frames(struct examining_worker *worker, s32 pid,
				   const struct frame *frames, size_t count, struct reach *reach)
{
	bool has_ended = false;
	u8 traits = 0;

	for (const struct frame *frame = frames; frame < frames + count; frame++) {
		union frame_notes notes = { frame->memo };

		if (frame->mode != CPU_MODE_USER)
			continue;
		if (unlikely(!notes.is_known || notes.pid != pid))
			TRY(note_frame(worker, pid, frame, &notes));
		traits |= notes.traits;
		reach->has_user_part = true;
		if (has_ended)
			continue;
		reach->is_whole = notes.is_thread_start;
		has_ended = notes.is_thread_start || !notes.is_code;
		if (!has_ended)
			reach->last_sound = frame->location;
	}
	return survey_note_sample(&worker->processes, pid, traits);
}

/* The kernel does not say why its walk ended, so a chain counts as whole if it reaches a start. */
static struct error *judge_chain(struct examining_worker *worker, const struct event *event,
				 size_t depth, const struct reach *reach)
{
	const struct location *last_sound = reach->last_sound;

	if (reach->is_whole || !reach->has_user_part) {
		worker->stacks.complete++;
	} else if (depth >= (event->attr.sample_max_stack ?: USUAL_KERNEL_LIMIT)) {
		worker->stacks.at_kernel_limit++;
		worker->stacks.kernel_limit = MAX(worker->stacks.kernel_limit, depth);
		worker->stacks.asked_depth =
			MAX(worker->stacks.asked_depth, event->attr.sample_max_stack);
	} else if (last_sound && !last_sound->symbol.name) {
		worker->stacks.undecided++;
	} else {
		struct table_slot *slot = table_insert(
			&worker->broken, last_sound ? (uintptr_t)last_sound->object : 0);

		TRY_ALLOC(slot);
		slot->number++;
	}
	return NULL;
}

/* All of the stack's mapping above the stack pointer would do. Without that, only the most will. */
static u64 copy_needed(const struct examining_worker *worker, const struct item *item,
		       const struct sample *sample)
{
	u64 pointer = user_stack_pointer(worker->arch, &sample->user_registers);
	const struct mapping *mapping =
		pointer ? scene_find(item->scene, CPU_MODE_USER, pointer) : NULL;

	if (!mapping || mapping->end - pointer > LARGEST_STACK_COPY)
		return LARGEST_STACK_COPY;
	return MIN(align_up(mapping->end - pointer, COPY_GRANULE), LARGEST_STACK_COPY);
}

static struct error *examine(void *state, const struct item *item, const struct sample *sample,
			     UNUSED struct buffer *out)
{
	struct examining_worker *worker = state;
	struct stack_quality *counts = &worker->stacks;
	struct reach reach = {};
	struct stack stack;

	TRY(resolver_stack(
		worker->resolver, item, sample,
		(struct stack_request){ .max_frames = SIZE_MAX, .checks_every_leaf = true },
		&stack));
	if (!stack.count) {
		struct frame leaf;

		resolver_frame(worker->resolver, item->scene, sample->mode, sample->ip, &leaf);
		resolver_account(worker->resolver, &leaf, 1);
		counts->all += event_has_stacks(item->event);
		counts->undecided += event_has_stacks(item->event);
		return survey_frames(worker, item->scene->pid, &leaf, 1, &reach);
	}
	resolver_account(worker->resolver, stack.frames, stack.count);
	TRY(survey_frames(worker, item->scene->pid, stack.frames, stack.count, &reach));
	counts->all++;
	if (stack.end == STACK_NOT_UNWOUND)
		return judge_chain(worker, item->event, stack.count, &reach);
	counts->complete += stack.end == STACK_COMPLETE;
	counts->by_recorder |= event_was_unwound(item->record.event);
	if (stack.end == STACK_COPY_EXHAUSTED) {
		u64 needed = copy_needed(worker, item, sample);

		/* Not the sample's own size, which is less where the rest of it takes room. */
		counts->copy_size = MAX(counts->copy_size, item->event->attr.sample_stack_user);
		counts->copy_needed = MAX(counts->copy_needed, needed);
	}
	return NULL;
}

static struct error *examine_mapping(void *state, const struct item *item,
				     UNUSED struct buffer *out)
{
	struct examining_worker *worker = state;
	struct mmap_record mmap;

	TRY(mmap_record_parse(&item->record, &mmap));
	return survey_note_mapping(&worker->processes, mmap.pid, mmap.path);
}

static struct error *worker_init(struct view *view, void *state, struct resolver *resolver)
{
	const struct session *session =
		container_of(view, struct examiner, view)->diagnosis->session;

	*(struct examining_worker *)state =
		(struct examining_worker){ .resolver = resolver,
					   .arch = session->recording->environment.arch };
	return NULL;
}

static struct error *worker_merge(struct view *view, void *state)
{
	struct examiner *examiner = container_of(view, struct examiner, view);
	struct stack_quality *total = &examiner->diagnosis->stacks;
	const struct examining_worker *worker = state;

	total->all += worker->stacks.all;
	total->complete += worker->stacks.complete;
	total->by_recorder |= worker->stacks.by_recorder;
	total->undecided += worker->stacks.undecided;
	total->at_kernel_limit += worker->stacks.at_kernel_limit;
	total->kernel_limit = MAX(total->kernel_limit, worker->stacks.kernel_limit);
	total->asked_depth = MAX(total->asked_depth, worker->stacks.asked_depth);
	total->copy_size = MAX(total->copy_size, worker->stacks.copy_size);
	total->copy_needed = MAX(total->copy_needed, worker->stacks.copy_needed);
	table_for_each(part, &worker->broken) {
		struct table_slot *sum = table_insert(&examiner->broken, part->key);

		TRY_ALLOC(sum);
		sum->number += part->number;
	}
	return survey_merge(&examiner->diagnosis->processes, &worker->processes);
}

static void worker_deinit(void *state)
{
	struct examining_worker *worker = state;

	table_deinit(&worker->broken);
	survey_deinit(&worker->processes);
}

static int compare_broken(const void *a, const void *b)
{
	const struct broken_chains *first = a, *second = b;

	return COMPARE(second->stacks, first->stacks) ?:
		       strcmp(first->object ? first->object->identity.path : "",
			      second->object ? second->object->identity.path : "");
}

static struct error *list_broken(const struct table *broken, struct diagnosis *diagnosis)
{
	table_for_each(slot, broken)
		TRY_ALLOC(vector_push(&diagnosis->broken,
				      (struct broken_chains){ (struct object *)(uintptr_t)slot->key,
							      slot->number }));
	vector_sort(&diagnosis->broken, compare_broken);
	return NULL;
}

struct error *diagnose(struct session *session, struct diagnosis *diagnosis)
{
	struct examiner examiner = {
		.view = {
			.worker_size = sizeof(struct examining_worker),
			.worker_init = worker_init,
			.sample = examine,
			.record = examine_mapping,
			.worker_merge = worker_merge,
			.worker_deinit = worker_deinit,
		},
		.diagnosis = diagnosis,
	};

	diagnosis->session = session;
	view_want(&examiner.view, RECORD_MMAP);
	view_want(&examiner.view, RECORD_MMAP2);

	struct error *error = session_run(session, &examiner.view);

	error = error_first(list_broken(&examiner.broken, diagnosis), error);
	table_deinit(&examiner.broken);
	return error;
}

void diagnosis_deinit(struct diagnosis *diagnosis)
{
	vector_deinit(&diagnosis->broken);
	survey_deinit(&diagnosis->processes);
}
