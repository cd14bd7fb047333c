#include "tools/inject/jit.h"

#include <errno.h>
#include <libgen.h>
#include <sys/mman.h>

#include "base/file.h"
#include "base/output_file.h"
#include "base/sort.h"
#include "state/process.h"
#include "symbols/jit/dump_clock.h"
#include "symbols/jit/dump_object.h"
#include "symbols/jit/jit_file.h"
#include "tools/inject/jit_elf.h"

#define FILE_MODE 0644
#define DIRECTORY_MODE 0755

/* A process's mapping of its dump. */
struct announcement {
	struct object *object;
	s32 pid;
	struct record_origin origin;
	const char **files; /* by code; NULL if the dump has none */
};

struct load {
	u64 time;
	u64 address, size;
	const char *path;
	s32 pid;
	u32 announcement;
};

struct jit_stage {
	struct inject_stage stage;
	struct inject *inject;
	VECTOR(struct announcement) announcements;
	struct interner announcement_keys; /* their numbers are the announcements' */
	struct interner file_names;

	VECTOR(struct load) loads; /* by time */
	size_t loads_written;
	struct table code_by_pid; /* of a struct space, with the loads that were written */
};

static bool is_user_mapping(const struct record *record)
{
	return (record->type == RECORD_MMAP || record->type == RECORD_MMAP2) &&
	       record_cpu_mode(record) == CPU_MODE_USER;
}

/* Our recorder repeats an announcement, with the label of its copy; that one is the better. */
static struct error *note_announcement(struct jit_stage *self, const struct record *record,
				       const struct mmap_record *mmap)
{
	struct session *session = self->inject->session;
	const struct event *event =
		record->event ? record->event : session->recording->events.list.items[0];
	struct announcement added = { .pid = mmap->pid, .origin.attr = &event->attr };
	const char *key =
		arena_format(&self->inject->arena, "%" PRId32 " %s", mmap->pid, mmap->path);

	TRY_ALLOC(key);

	u32 number = interner_add(&self->announcement_keys, key, strlen(key));

	TRY_ALLOC(number != INTERNER_NONE);
	if (number < self->announcements.count && !mmap->build_id.size)
		return NULL;
	TRY_ALLOC(vector_extend(&self->announcements, (size_t)number + 1));
	sample_id_parse(record, &added.origin.id);
	TRY(dump_object_get(session->catalog, mmap, record->time, &added.object));
	self->announcements.items[number] = added;
	return NULL;
}

static struct error *find_announcements(struct jit_stage *self)
{
	const struct read_options options = { .order = READ_AS_STORED, .quiet = true };
	CLEANUP(record_source_close) struct record_source *source = NULL;
	struct mmap_record mmap;
	struct record record;

	TRY(reader_open(self->inject->session->recording, options, &source));
	for (;;) {
		TRY(source->next(source, &record));
		if (!record.data)
			return NULL;
		if (!is_user_mapping(&record))
			continue;
		TRY(mmap_record_parse(&record, &mmap));
		if (jitdump_is_path(mmap.path))
			TRY(note_announcement(self, &record, &mmap));
	}
}

static char *real_directory_of(const char *path)
{
	AUTO_FREE char *copy = strdup(path);

	return copy ? realpath(dirname(copy), NULL) : NULL;
}

/* A path in a recording must not choose where we write, so the files stay near the output. */
static struct error *choose_directory(struct inject *inject, const char *dump_path,
				      const char **directory)
{
	const char *output =
		output_file_is_stream(inject->output_path) ? "perf.data" : inject->output_path;
	AUTO_FREE char *of_dump = real_directory_of(dump_path);
	AUTO_FREE char *of_output = real_directory_of(output);

	if (!of_output)
		return error_os(errno, "%s", output);
	if (of_dump && strcmp(of_dump, of_output) == 0)
		*directory = arena_string(&inject->arena, of_output);
	else
		*directory =
			arena_format(&inject->arena, "%s/%s.jit", of_output, base_name(output));
	TRY_ALLOC(*directory);
	return file_make_directories(*directory, DIRECTORY_MODE);
}

/* As perf names it, unless the runtime has given out that number before. */
static struct error *name_file(struct jit_stage *self, const char *directory, s32 pid, u64 index,
			       const char **path)
{
	struct arena *arena = &self->inject->arena;

	TRY_ALLOC(*path = arena_format(arena, "%s/jitted-%" PRId32 "-%" PRIu64 ".so", directory,
				       pid, index));
	if (interner_find(&self->file_names, *path, strlen(*path)) != INTERNER_NONE)
		TRY_ALLOC(*path = arena_format(arena, "%s/jitted-%" PRId32 "-%" PRIu64 "-%zu.so",
					       directory, pid, index, self->file_names.keys.count));
	TRY_ALLOC(interner_string(&self->file_names, *path));
	return NULL;
}

static struct error *write_file(const char *path, const struct buffer *contents)
{
	CLEANUP(output_file_deinit) struct output_file file = {};

	TRY(output_file_replace(&file, path, FILE_MODE));
	TRY(file_write(file.fd, path, contents->data, contents->size));
	return output_file_commit(&file);
}

static struct error *write_files(struct jit_stage *self, struct announcement *announcement,
				 const struct jitdump *dump)
{
	struct inject *inject = self->inject;
	CLEANUP(elf_writer_deinit) struct elf_writer image = {};
	enum arch arch = inject->session->recording->environment.arch;
	const char *directory = NULL;

	/* A 32-bit runtime on a 64-bit kernel, or a recording that does not say. */
	if (arch_elf_machine(arch) != dump->machine) {
		enum arch wide = arch_from_elf(dump->machine, true);

		arch = wide ? wide : arch_from_elf(dump->machine, false) ?: arch;
	}
	TRY(choose_directory(inject, jit_object_path(announcement->object), &directory));
	TRY_ALLOC(announcement->files =
			  arena_array(&inject->arena, dump->codes.count, sizeof(char *)));
	for (size_t i = 0; i < dump->codes.count; i++) {
		const struct jit_code *code = &dump->codes.items[i];
		struct build_id_record entry = { .pid = -1, .mode = CPU_MODE_USER };

		TRY(jit_elf_compose(dump, code, arch, &image, &entry.build_id));
		TRY(name_file(self, directory, announcement->pid, code->index, &entry.path));
		TRY(write_file(entry.path, &image.out));
		TRY(inject_add_build_id(inject, entry));
		announcement->files[i] = entry.path;
	}
	return NULL;
}

static struct error *plan_load(struct jit_stage *self, const struct announcement *announcement,
			       const struct jitdump *dump, const struct jit_event *event, u64 time)
{
	const struct jit_code *code = &dump->codes.items[event->code];
	struct load load = {
		/* Code loaded before the recording must follow the first mappings. */
		.time = MAX(time, announcement->origin.id.time + 1),
		.address = event->address,
		.size = code->size,
		.path = announcement->files[event->code],
		.pid = event->pid == dump->events.items[0].pid ? announcement->pid : event->pid,
		.announcement = announcement - self->announcements.items,
	};

	/* perf reads unwind tables through the mapping. */
	if (code->are_tables_loaded && code->eh_frame.size)
		load.size =
			jit_code_padded_size(code) + code->eh_frame.size + code->eh_frame_hdr.size;
	TRY_ALLOC(vector_push(&self->loads, load));
	return NULL;
}

static struct error *plan_dump(struct jit_stage *self, struct announcement *announcement)
{
	struct recording *recording = self->inject->session->recording;
	const struct jitdump *dump = dump_object_contents(announcement->object);
	const char *path = announcement->object->identity.path;

	if (!jit_object_path(announcement->object))
		log_warning(recording->options.log, "%s: not found, so its code stays unnamed",
			    path);
	if (!dump->events.count)
		return NULL;
	TRY(write_files(self, announcement, dump));

	struct dump_clock clock = dump_clock_for(recording, dump, announcement->origin.id.time);

	if (!clock.is_exact) {
		log_because(
			recording->options.log, LOG_WARNING, REASON_OTHER_CLOCK,
			"%s: the recording is on another clock, so reused addresses are ambiguous",
			path);
		for (size_t i = dump->events.count; i--;)
			TRY(plan_load(self, announcement, dump, &dump->events.items[i], 0));
	}
	vector_for_each(event, &dump->events)
		TRY(plan_load(self, announcement, dump, event,
			      dump_clock_time(&clock, event->time)));
	return NULL;
}

static struct error *prepare(struct inject_stage *stage, struct inject *inject)
{
	struct jit_stage *self = container_of(stage, struct jit_stage, stage);

	TRY(recording_make_seekable(inject->session->recording));

	struct error *error = find_announcements(self);

	/* The copy will meet the same damage, and report it. */
	if (error && error->code != ERROR_CORRUPT)
		return error;
	error_destroy(error);
	vector_for_each(announcement, &self->announcements)
		TRY(plan_dump(self, announcement));
	TRY_ALLOC(vector_sort_by_key(&self->loads));
	return NULL;
}

static struct error *write_load(struct jit_stage *self, const struct load *load,
				struct composer *out)
{
	struct record_origin origin = self->announcements.items[load->announcement].origin;
	const struct mmap_record mmap = { .pid = load->pid,
					  .tid = load->pid,
					  .start = load->address,
					  .length = load->size,
					  .page_offset = JIT_ELF_TEXT_OFFSET,
					  .protection = PROT_READ | PROT_EXEC,
					  .flags = MAP_SHARED,
					  .path = load->path };
	struct table_slot *slot = table_insert(&self->code_by_pid, (u32)load->pid);

	TRY_ALLOC(slot);
	origin.id.pid = origin.id.tid = load->pid;
	origin.id.time = load->time;
	compose_mmap(out, RECORD_MMAP2, CPU_MODE_USER, &mmap, &origin);

	struct space code = { slot->pointer };
	struct error *error = space_insert(
		&code, (struct mapping){ .start = mmap.start,
					 .end = add_saturating(mmap.start, mmap.length) });

	slot->pointer = code.root;
	return error;
}

/* In perf, a later mapping of the memory around a piece of code would hide it. */
static bool hides_code(const struct jit_stage *self, const struct mmap_record *mmap)
{
	struct space code = { table_get(&self->code_by_pid, (u32)mmap->pid) };
	const struct mapping *next = space_next(code, mmap->start);

	return next && next->start < add_saturating(mmap->start, mmap->length) &&
	       (mapping_has_no_file(mmap->path) || starts_with(mmap->path, "/memfd:"));
}

static bool was_converted(const struct jit_stage *self, const struct mmap_record *mmap)
{
	if (!jitdump_is_path(mmap->path))
		return false;
	vector_for_each(announcement, &self->announcements) {
		if (announcement->pid == mmap->pid && announcement->files &&
		    strcmp(announcement->object->identity.path, mmap->path) == 0)
			return true;
	}
	return false;
}

static void forget_code(struct jit_stage *self, s32 pid)
{
	space_release(&(struct space){ table_get(&self->code_by_pid, (u32)pid) });
	table_remove(&self->code_by_pid, (u32)pid);
}

static struct error *rewrite_record(struct inject_stage *stage, struct rewrite *rewrite)
{
	struct jit_stage *self = container_of(stage, struct jit_stage, stage);
	const struct record *record = rewrite->record;
	bool is_timeless_sample = rewrite->sample && !event_has(record->event, SAMPLE_TIME);
	struct mmap_record mmap;

	for (; self->loads_written < self->loads.count; self->loads_written++) {
		const struct load *load = &self->loads.items[self->loads_written];

		if (load->time > record->time && !is_timeless_sample)
			break;
		TRY(write_load(self, load, rewrite->out));
	}
	if (record->type == RECORD_COMM && record->misc & MISC_COMM_EXEC && rewrite->item->scene)
		forget_code(self, rewrite->item->scene->pid);
	if (!is_user_mapping(record))
		return NULL;
	TRY(mmap_record_parse(record, &mmap));
	rewrite->replaced = was_converted(self, &mmap) || hides_code(self, &mmap);
	return NULL;
}

static void destroy(struct inject_stage *stage)
{
	struct jit_stage *self = container_of(stage, struct jit_stage, stage);

	table_for_each(slot, &self->code_by_pid)
		space_release(&(struct space){ slot->pointer });
	table_deinit(&self->code_by_pid);
	vector_deinit(&self->loads);
	vector_deinit(&self->announcements);
	interner_deinit(&self->announcement_keys);
	interner_deinit(&self->file_names);
	free(self);
}

struct error *inject_jit(struct inject *inject)
{
	struct jit_stage *self = calloc(1, sizeof(*self));

	TRY_ALLOC(self);
	self->inject = inject;
	self->stage = (struct inject_stage){ .replay = true,
					     .serial = true,
					     .prepare = prepare,
					     .rewrite = rewrite_record,
					     .destroy = destroy };
	return inject_add_stage(inject, &self->stage);
}
