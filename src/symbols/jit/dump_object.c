#include "symbols/jit/dump_object.h"

#include "base/file.h"
#include "base/file_image.h"
#include "base/local_id.h"
#include "base/sort.h"
#include "symbols/jit/jit_file.h"
#include "symbols/symbol_table.h"

struct dump_object {
	struct jit_file file;

	struct once loaded;
	struct file_image image;
	struct jitdump dump;
	struct symbol_table symbols;

	struct once doubted;
	bool *is_contested; /* by code: other code was at one of its addresses, at some time */
	atomic_bool warned;

	pthread_mutex_t file_names_lock;
	struct interner file_names;
};

static struct dump_object *as_dump(struct object *object)
{
	return container_of(object, struct dump_object, file.object);
}

static struct error *open_image(const char *path, struct file_image *image)
{
	AUTO_CLOSE int fd = -1;
	struct stat status;

	TRY(file_open_regular(path, &fd, &status));
	return file_image_open(image, fd, status.st_size, path);
}

static struct error *index_symbols(struct dump_object *self)
{
	vector_for_each(code, &self->dump.codes)
		TRY_ALLOC(symbol_table_add(&self->symbols, (struct symbol){ .start = code->offset,
									    .size = code->size,
									    .name = code->name,
									    .type = STT_FUNC }));
	TRY_ALLOC(symbol_table_finish(&self->symbols,
				      demangling_of(&self->file.object.catalog->options)));
	return NULL;
}

static struct error *read_dump(struct dump_object *self)
{
	TRY(open_image(self->file.path, &self->image));
	TRY(error_wrap(jitdump_parse(file_image_whole(&self->image), &self->dump), "%s",
		       self->file.object.identity.path));
	if (self->dump.skipped)
		log_loss(self->file.object.catalog->options.log,
			 "%s: the record at offset %#" PRIx64 " is damaged; skipped %" PRIu64
			 " bytes in all, so some generated code may lack its name",
			 self->file.object.identity.path, self->dump.first_damage,
			 self->dump.skipped);
	return index_symbols(self);
}

const struct jitdump *dump_object_contents(struct object *object)
{
	struct dump_object *self = as_dump(object);

	if (!once_begin(&self->loaded))
		return &self->dump;
	if (jit_file_find(&self->file)) {
		struct error *error = read_dump(self);

		if (error)
			jit_file_note_error(&self->file, error);
	}
	once_end(&self->loaded);
	return &self->dump;
}

const struct jit_code *dump_object_code(struct object *object, u64 offset,
					const struct jitdump **dump)
{
	if (object->identity.kind != OBJECT_JIT ||
	    !container_of(object, struct jit_file, object)->is_dump)
		return NULL;
	*dump = dump_object_contents(object);

	const struct jit_code *code = vector_floor(&(*dump)->codes, offset, offset);

	return code && offset - code->offset < code->size ? code : NULL;
}

struct placement {
	u64 start, end;
	u32 code;
};

static bool mark_contested(struct dump_object *self)
{
	const struct jitdump *dump = &self->dump;
	AUTO_FREE struct placement *places = calloc(dump->events.count + 1, sizeof(*places));
	const struct placement *furthest = places;

	self->is_contested = calloc(dump->codes.count + 1, sizeof(bool));
	if (!places || !self->is_contested)
		return false;
	for (size_t i = 0; i < dump->events.count; i++) {
		const struct jit_event *event = &dump->events.items[i];

		places[i] = (struct placement){ event->address,
						add_saturating(event->address,
							       dump->codes.items[event->code].size),
						event->code };
	}
	if (!sort_by_key(places, dump->events.count, sizeof(*places)))
		return false;
	for (const struct placement *next = places + 1; next < places + dump->events.count;
	     next++) {
		if (next->start < furthest->end &&
		    strcmp(dump->codes.items[next->code].name,
			   dump->codes.items[furthest->code].name) != 0)
			self->is_contested[next->code] = self->is_contested[furthest->code] = true;
		if (next->end > furthest->end)
			furthest = next;
	}
	return true;
}

void dump_object_doubt_times(struct object *object)
{
	struct dump_object *self = as_dump(object);

	dump_object_contents(object);
	if (!once_begin(&self->doubted))
		return;
	if (!mark_contested(self))
		catalog_note_out_of_memory(object->catalog);
	once_end(&self->doubted);
}

static void find_symbol(struct object *object, u64 offset, struct symbol_match *match)
{
	struct dump_object *self = as_dump(object);
	const struct jitdump *dump;
	const struct jit_code *code = dump_object_code(object, offset, &dump);

	symbol_table_match(&self->symbols, offset, match);
	if (code && once_done(&self->doubted) && self->is_contested &&
	    self->is_contested[code - dump->codes.items] && !atomic_exchange(&self->warned, true))
		log_because(
			object->catalog->options.log, LOG_WARNING, REASON_OTHER_CLOCK,
			"%s: some sampled addresses are ambiguous, as they were reused and the recording is on another clock",
			self->file.path);
}

static const char *keep_file_name(struct dump_object *self, struct bytes name)
{
	pthread_mutex_lock(&self->file_names_lock);

	const char *copy = interner_keep(&self->file_names, name.data, name.size);

	pthread_mutex_unlock(&self->file_names_lock);
	return copy;
}

static void find_source(struct object *object, u64 offset, source_frames *frames)
{
	struct dump_object *self = as_dump(object);
	const struct jitdump *dump;
	const struct jit_code *code = dump_object_code(object, offset, &dump);
	struct jit_line row, found = {};
	struct symbol_match match = {};

	/* A dump knows of no inlining. */
	if (!code || !object->catalog->options.source_lines)
		return;
	for (struct jit_lines lines = jit_lines_open(dump, code); jit_lines_next(&lines, &row);) {
		if (row.offset <= offset - code->offset && row.offset >= found.offset)
			found = row;
	}
	if (!found.file.size)
		return;
	symbol_table_match(&self->symbols, offset, &match);

	struct source_frame frame = { match.name, keep_file_name(self, found.file), found.line };

	if (!frame.file || !vector_push(frames, frame))
		catalog_note_out_of_memory(object->catalog);
}

static size_t read_code(struct object *object, u64 offset, void *bytes, size_t size)
{
	const struct jitdump *dump;
	const struct jit_code *code = dump_object_code(object, offset, &dump);

	if (!code)
		return 0;
	size = MIN(size, code->offset + code->size - offset);
	memcpy(bytes, dump->image.data + offset, size);
	return size;
}

struct announcement {
	s32 pid;
	u64 born;
};

static void init(struct object *object, const void *argument)
{
	struct dump_object *self = as_dump(object);
	const struct announcement *announcement = argument;

	self->file.pid = announcement->pid;
	self->file.born = announcement->born;
	self->file.is_dump = true;
	pthread_mutex_init(&self->file_names_lock, NULL);
}

static void deinit(struct object *object)
{
	struct dump_object *self = as_dump(object);

	symbol_table_deinit(&self->symbols);
	jitdump_deinit(&self->dump);
	file_image_close(&self->image);
	interner_deinit(&self->file_names);
	pthread_mutex_destroy(&self->file_names_lock);
	free(self->is_contested);
	free(self->file.path);
}

struct error *dump_object_get(struct catalog *catalog, const struct mmap_record *mmap, u64 born,
			      struct object **object)
{
	static const struct object_class class = {
		.size = sizeof(struct dump_object),
		.ops = { .find_symbol = find_symbol,
			 .find_source = find_source,
			 .read_code = read_code,
			 .deinit = deinit },
		.init = init,
	};
	struct object_identity identity = { .kind = OBJECT_JIT,
					    .path = mmap->path,
					    .inode = mmap->inode,
					    /* Every container has a jit-1.dump. */
					    .instance = born ? born : (u32)mmap->pid };

	if (local_id_kind(&mmap->build_id) == LOCAL_ID_LABEL)
		identity.build_id = mmap->build_id;
	return catalog_get(catalog, &identity, &class, &(struct announcement){ mmap->pid, born },
			   object);
}
