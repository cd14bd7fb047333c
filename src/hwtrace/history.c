#include "hwtrace/history.h"

/* Under a 32-bit kernel whose mappings were not recorded: the usual split, less Arm's modules. */
#define USUAL_KERNEL_START_32 UINT64_C(0xbf000000)
#define KERNEL_START_64 BIT(63)

struct history_change {
	u64 moment;
	union {
		const struct scene *scene;
		struct thread_id thread; /* on a CPU, a tid of -1 means switched out */
	};
};

typedef VECTOR(struct history_change) timeline;

struct history {
	struct machine *machine;
	struct interner comms;
	struct scenes scenes;
	enum arch arch;

	timeline kernel;	/* of scenes */
	struct table processes; /* pid to a timeline of scenes */
	struct table threads;	/* tid to a timeline of the processes that had it */
	struct table cpus;	/* CPU to a timeline of threads */
};

struct error *history_create(struct catalog *catalog, struct history **history)
{
	TRY_ALLOC(*history = calloc(1, sizeof(**history)));
	(*history)->arch = catalog->recording->environment.arch;
	return machine_create(catalog, &(*history)->comms, &(*history)->machine);
}

static void free_timelines(struct table *timelines)
{
	table_for_each(slot, timelines) {
		timeline *line = slot->pointer;

		if (line)
			free(line->items);
		free(line);
	}
	table_deinit(timelines);
}

void history_destroy(struct history *history)
{
	if (!history)
		return;
	vector_deinit(&history->kernel);
	free_timelines(&history->processes);
	free_timelines(&history->threads);
	free_timelines(&history->cpus);
	scenes_deinit(&history->scenes);
	machine_destroy(history->machine);
	interner_deinit(&history->comms);
	free(history);
}

static timeline *timeline_of(struct table *timelines, u32 key)
{
	struct table_slot *slot = table_insert(timelines, key);

	if (slot && !slot->pointer)
		slot->pointer = calloc(1, sizeof(timeline));
	return slot ? slot->pointer : NULL;
}

/* Keeps the timeline sorted, even if the records were not. */
static struct error *append(timeline *line, struct history_change change)
{
	if (line->count && change.moment <= vector_last(line)->moment)
		change.moment = line->items[--line->count].moment;
	TRY_ALLOC(vector_push(line, change));
	return NULL;
}

static struct error *note_thread(struct table *timelines, u32 key, struct thread_id thread,
				 u64 moment)
{
	timeline *line = timeline_of(timelines, key);

	TRY_ALLOC(line);
	if (line->count && vector_last(line)->thread.pid == thread.pid &&
	    vector_last(line)->thread.tid == thread.tid)
		return NULL;
	return append(line, (struct history_change){ moment, .thread = thread });
}

static struct error *note_kernel(struct history *history, u64 moment)
{
	const struct scene *scene;

	TRY(machine_scene(history->machine, 0, 0, CPU_MODE_KERNEL, moment, &history->scenes,
			  &scene));
	return append(&history->kernel, (struct history_change){ moment, .scene = scene });
}

static struct error *note_process(struct history *history, struct thread_id thread, u64 moment,
				  u64 time)
{
	const struct scene *scene;
	timeline *line;

	if (thread.pid < 0)
		return NULL;
	TRY(note_thread(&history->threads, thread.tid, thread, moment));
	TRY_ALLOC(line = timeline_of(&history->processes, thread.pid));
	TRY(machine_scene(history->machine, thread.pid, thread.tid, CPU_MODE_USER, time,
			  &history->scenes, &scene));
	if (line->count &&
	    vector_last(line)->scene->versions[CPU_MODE_USER] == scene->versions[CPU_MODE_USER])
		return NULL;
	return append(line, (struct history_change){ moment, .scene = scene });
}

static struct error *note_switch(struct history *history, const struct record *record, u64 moment)
{
	bool out = record->type != RECORD_ITRACE_START && (record->misc & MISC_SWITCH_OUT);
	struct sample_id id;

	sample_id_parse(record, &id);
	if (id.tid >= 0)
		TRY(note_thread(&history->threads, id.tid, (struct thread_id){ id.pid, id.tid },
				moment));
	if (id.cpu == UINT32_MAX)
		return NULL;
	return note_thread(&history->cpus, id.cpu,
			   (struct thread_id){ out ? -1 : id.pid, out ? -1 : id.tid }, moment);
}

/* The thread that a mapping, a name or a fork is about, which need not be the one that ran. */
static struct thread_id subject_of(const struct record *record)
{
	struct cursor body = record_body(record);
	struct thread_id thread = { .pid = (s32)cursor_u32(&body) };

	if (record->type == RECORD_FORK)
		cursor_skip(&body, sizeof(u32));
	thread.tid = (s32)cursor_u32(&body);
	return thread;
}

struct error *history_add(struct history *history, const struct record *record, u64 moment)
{
	enum cpu_mode mode = record_cpu_mode(record);
	struct sample_id id;

	if (!history->kernel.count)
		TRY(note_kernel(history, 0));
	TRY(machine_apply(history->machine, record));
	switch (record->type) {
	case RECORD_MMAP:
	case RECORD_MMAP2:
		if (mode == CPU_MODE_KERNEL || mode == CPU_MODE_GUEST_KERNEL)
			return note_kernel(history, moment);
		FALLTHROUGH;
	case RECORD_COMM:
	case RECORD_FORK:
		return note_process(history, subject_of(record), moment, record->time);
	case RECORD_KSYMBOL:
	case RECORD_TEXT_POKE:
		return note_kernel(history, moment);
	case RECORD_AUX:
		/* JIT code appears with time alone, and with no record of its own. */
		sample_id_parse(record, &id);
		return note_process(history, (struct thread_id){ id.pid, id.tid }, moment,
				    record->time);
	case RECORD_ITRACE_START:
	case RECORD_SWITCH:
	case RECORD_SWITCH_CPU_WIDE:
		return note_switch(history, record, moment);
	default:
		return NULL;
	}
}

/* How many changes had happened by then. */
static size_t changes_by(const timeline *line, u64 moment)
{
	if (!line || !line->count)
		return 0;
	return count_at_most(&line->items->moment, line->count, sizeof(*line->items), moment);
}

static u64 moment_of_change(const timeline *line, size_t index)
{
	return line && index < line->count ? line->items[index].moment : UINT64_MAX;
}

static const timeline *scenes_of(const struct history *history, enum cpu_mode mode, s32 pid)
{
	return mode == CPU_MODE_USER ? table_get(&history->processes, (u32)pid) : &history->kernel;
}

struct era history_era(const struct history *history, enum cpu_mode mode, s32 pid, u64 moment)
{
	const timeline *line = scenes_of(history, mode, pid);
	size_t past = changes_by(line, moment);
	struct era era = { .until = moment_of_change(line, past) };

	if (past) {
		era.scene = line->items[past - 1].scene;
		era.since = line->items[past - 1].moment;
	}
	return era;
}

static bool has_code(const struct history_change *change, enum cpu_mode mode, u64 address)
{
	u8 byte;

	return scene_read_code(change->scene, mode, address, &byte, sizeof(byte));
}

u64 history_mapped_at(const struct history *history, enum cpu_mode mode, s32 pid, u64 address,
		      u64 moment, u64 limit)
{
	const timeline *line = scenes_of(history, mode, pid);
	size_t low = changes_by(line, moment), high = changes_by(line, limit);

	if (low >= high || !has_code(&line->items[--high], mode, address))
		return 0;
	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (has_code(&line->items[middle], mode, address))
			high = middle;
		else
			low = middle + 1;
	}
	return line->items[high].moment;
}

struct thread_id history_thread(const struct history *history, s32 tid, u64 moment)
{
	const timeline *line = table_get(&history->threads, (u32)tid);
	size_t past = changes_by(line, moment);

	if (!line || !line->count)
		return (struct thread_id){ tid ? -1 : 0, tid };
	return line->items[past ? past - 1 : 0].thread;
}

struct turn history_turn(const struct history *history, u32 cpu, u64 moment)
{
	const timeline *line = table_get(&history->cpus, cpu);
	size_t past = changes_by(line, moment);
	struct turn turn = { { -1, -1 }, .between = true, .until = moment_of_change(line, past) };

	if (past && line->items[past - 1].thread.tid >= 0) {
		turn.thread = line->items[past - 1].thread;
		turn.between = false;
	} else if (line && past < line->count) {
		turn.thread = line->items[past].thread;
	}
	return turn;
}

u64 history_kernel_start(const struct history *history)
{
	const struct kernel_layout *kernel;
	const struct mapping *image, *module;
	u64 start;

	if (history->arch != ARCH_ARM && history->arch != ARCH_I386)
		return KERNEL_START_64;
	if (!history->kernel.count)
		return USUAL_KERNEL_START_32;
	kernel = &vector_last(&history->kernel)->scene->kernel;
	image = space_next(kernel->image, 0);
	module = space_next(kernel->modules, 0);
	start = image && image->start ? image->start : USUAL_KERNEL_START_32;
	return module && module->start ? MIN(start, module->start) : start;
}
