#include "views/doctor/processes.h"

#include "formats/elf/elf_file.h"
#include "symbols/file_object.h"

/* What a location shows. The bits below these are a runtime_id. */
enum mark {
	MARK_RUNTIME = 0x0f,
	MARK_INTERPRETER = 0x10,
	MARK_GENERATED_NAME = 0x20,
	MARK_KNOWN = 0x40,
};

static struct surveyed_process *process_of(struct process_survey *survey, s32 pid)
{
	struct table_slot *slot = table_insert(&survey->by_pid, (u32)pid);

	if (!slot)
		return NULL;
	if (!slot->number) {
		if (!vector_push(&survey->list, (struct surveyed_process){ .pid = pid }))
			return NULL;
		slot->number = survey->list.count;
	}
	return &survey->list.items[slot->number - 1];
}

static void add_runtime(struct surveyed_process *process, enum runtime_id id, const char *path)
{
	if (id == RUNTIME_COUNT)
		return;
	process->runtimes |= BIT(id);
	if (runtimes[id].interpreter && path)
		process->interpreter_version =
			MAX(process->interpreter_version, runtime_version(path));
}

struct error *survey_note_mapping(struct process_survey *survey, s32 pid, const char *path)
{
	enum runtime_id id = runtime_of_file(path);
	struct surveyed_process *process;

	if (id == RUNTIME_COUNT)
		return NULL;
	TRY_ALLOC(process = process_of(survey, pid));
	add_runtime(process, id, path);
	return NULL;
}

/* For a program whose samples all fall into its C code. */
static enum runtime_id runtime_linked_into(struct object *object)
{
	const struct elf_file *file =
		object->identity.kind == OBJECT_FILE ? file_object_layout(object) : NULL;

	for (enum runtime_id id = 0; file && id < RUNTIME_COUNT; id++) {
		if (runtimes[id].section && elf_file_section(file, runtimes[id].section))
			return id;
	}
	return RUNTIME_COUNT;
}

static u8 mark_of(const struct location *location)
{
	const struct object_identity *identity = &location->object->identity;
	const char *function = location->symbol.name;
	enum runtime_id id = runtime_of_file(identity->path);

	if (identity->kind == OBJECT_JIT)
		return MARK_KNOWN | RUNTIME_COUNT | (function ? MARK_GENERATED_NAME : 0);
	if (id == RUNTIME_COUNT && function)
		id = runtime_of_function(function);
	if (id == RUNTIME_COUNT)
		id = runtime_linked_into(location->object);

	const char *interpreter = id == RUNTIME_COUNT ? NULL : runtimes[id].interpreter;

	/* In a stripped interpreter, the loop's cold parts and its helpers have no names. */
	if (interpreter && (!function || starts_with(function, interpreter)))
		return MARK_KNOWN | MARK_INTERPRETER | id;
	return MARK_KNOWN | id;
}

static struct error *note_object(struct process_survey *survey, u64 object, u64 pid_plus_1)
{
	struct table_slot *slot = table_insert(&survey->by_object, object);

	TRY_ALLOC(slot);
	slot->number = slot->number ? MIN(slot->number, pid_plus_1) : pid_plus_1;
	return NULL;
}

struct error *survey_note_location(struct process_survey *survey, s32 pid,
				   const struct location *location, u8 *traits)
{
	struct surveyed_process *process = process_of(survey, pid);
	size_t wanted = (size_t)location->index + 1;

	TRY_ALLOC(process && vector_extend(&survey->marks, wanted));

	u8 *mark = &survey->marks.items[location->index];

	if (!*mark)
		*mark = mark_of(location);
	add_runtime(process, *mark & MARK_RUNTIME,
		    *mark & MARK_INTERPRETER ? location->object->identity.path : NULL);
	*traits = *mark;
	return note_object(survey, (uintptr_t)location->object, (u32)pid + UINT64_C(1));
}

struct error *survey_note_sample(struct process_survey *survey, s32 pid, u8 traits)
{
	struct surveyed_process *process = process_of(survey, pid);

	TRY_ALLOC(process);
	process->samples++;
	process->interpreter_samples += !!(traits & MARK_INTERPRETER);
	process->has_generated_names |= traits & MARK_GENERATED_NAME;
	return NULL;
}

struct error *survey_merge(struct process_survey *total, const struct process_survey *part)
{
	vector_for_each(process, &part->list) {
		struct surveyed_process *sum = process_of(total, process->pid);

		TRY_ALLOC(sum);
		sum->runtimes |= process->runtimes;
		sum->interpreter_version =
			MAX(sum->interpreter_version, process->interpreter_version);
		sum->samples += process->samples;
		sum->interpreter_samples += process->interpreter_samples;
		sum->has_generated_names |= process->has_generated_names;
	}
	table_for_each(slot, &part->by_object)
		TRY(note_object(total, slot->key, slot->number));
	return NULL;
}

void survey_deinit(struct process_survey *survey)
{
	vector_deinit(&survey->list);
	table_deinit(&survey->by_pid);
	table_deinit(&survey->by_object);
	vector_deinit(&survey->marks);
}

static const struct surveyed_process *busiest(const struct process_survey *survey)
{
	const struct surveyed_process *best = NULL;

	vector_for_each(process, &survey->list) {
		if (!best || (COMPARE(process->samples, best->samples) ?:
				      COMPARE(best->pid, process->pid)) > 0)
			best = process;
	}
	return best;
}

const struct surveyed_process *survey_find(const struct process_survey *survey,
					   const struct object *object)
{
	if (!object)
		return busiest(survey);

	const struct table_slot *user = table_find(&survey->by_object, (uintptr_t)object);

	return user ? &survey->list
			       .items[table_find(&survey->by_pid, user->number - 1)->number - 1] :
		      NULL;
}

const struct runtime *surveyed_runtime(const struct surveyed_process *process)
{
	return process && process->runtimes ? &runtimes[__builtin_ctz(process->runtimes)] : NULL;
}
