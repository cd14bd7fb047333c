#include "views/source_files.h"

#include "base/file_status.h"
#include "base/text.h"
#include "symbols/file_object.h"

#define MOST_WARNINGS 5

struct source_entry {
	struct source_file file;
	struct once once;
	struct buffer text;
};

/*
 * The object was built no later than this. A copy in the cache is younger than its original, so the
 * original tells best, as long as it is still the same build.
 */
static struct timespec build_time(struct object *object)
{
	const struct recording *recording = object->catalog->recording;
	const struct elf_file *dwarf = file_object_file(object, NEED_DWARF);
	struct timespec time = recording ? recording->modified : (struct timespec){ INT32_MAX };
	u64 offset = 0;
	const char *path = object_file_position(object, &offset) ?: object->identity.path;
	struct build_id wanted = file_object_build_id(object), found;
	struct stat status = {};

	if (!(elf_probe_build_id(path, &found) && build_id_matches(&wanted, &found) &&
	      stat(path, &status) == 0) &&
	    dwarf)
		status = dwarf->status;
	return status.st_mtime && is_later(time, status.st_mtim) ? status.st_mtim : time;
}

static void find_text(const struct source_files *files, struct object *object,
		      const struct source_frame *frame, struct source_entry *entry)
{
	const struct source_claim claim = { frame->file, frame->checksum,
					    file_object_build_id(object), build_time(object) };
	struct file_query query = object_query(object);
	struct attempt *attempts = NULL;

	/* They say nothing about the object's names, so they are kept out of its own list. */
	query.attempts = &attempts;
	entry->file.state = source_search(query, &files->options, &claim, &entry->text);
}

/* Ends each line with a NUL, where it lies. Compilers take a lone CR for a line's end too. */
static bool split_lines(struct source_entry *entry)
{
	struct text text = text_from_file(buffer_bytes(&entry->text));

	buffer_terminate(&entry->text);
	for (char *line = (char *)text.at, *end; line < text.end; line = end + 1) {
		end = line + strcspn(line, "\r\n");
		if (end[0] == '\r' && end[1] == '\n')
			*end++ = '\0';
		*end = '\0';
		if (!vector_push(&entry->file.lines, line))
			return false;
	}
	return true;
}

void source_files_deinit(struct source_files *files)
{
	vector_for_each(entry, &files->entries) {
		if (!*entry)
			continue;
		vector_deinit(&(*entry)->file.lines);
		buffer_deinit(&(*entry)->text);
		free(*entry);
	}
	vector_deinit(&files->entries);
	interner_deinit(&files->keys);
}

/* Two objects, or two units of one, may have been built from different texts at one path. */
static struct source_entry *get_entry(struct source_files *files, const struct object *object,
				      const struct source_frame *frame)
{
	CLEANUP(buffer_deinit) struct buffer key = {};
	struct source_entry *entry = NULL;

	buffer_append(&key, frame->file, strlen(frame->file) + 1);
	buffer_append(&key, &object->index, sizeof(object->index));
	buffer_append(&key, frame->checksum, frame->checksum ? SOURCE_CHECKSUM_SIZE : 0);
	pthread_mutex_lock(&files->lock);

	u32 number = key.failed ? INTERNER_NONE : interner_add(&files->keys, key.data, key.size);

	if (number != INTERNER_NONE && vector_extend(&files->entries, (size_t)number + 1)) {
		entry = files->entries.items[number];
		if (!entry && (entry = files->entries.items[number] = calloc(1, sizeof(*entry))))
			entry->file = (struct source_file){
				(const char *)files->keys.keys.items[number].data, object
			};
	}
	pthread_mutex_unlock(&files->lock);
	return entry;
}

const struct source_file *source_files_get(struct source_files *files, struct object *object,
					   const struct source_frame *frame)
{
	struct source_entry *entry = get_entry(files, object, frame);

	if (!entry) {
		catalog_note_out_of_memory(object->catalog);
		return NULL;
	}
	if (once_begin(&entry->once)) {
		find_text(files, object, frame, entry);
		if (entry->text.size && !split_lines(entry))
			catalog_note_out_of_memory(object->catalog);
		once_end(&entry->once);
	}
	return &entry->file;
}

static const struct {
	const char *name, *caveat;
} states[] = {
	[SOURCE_MISSING] = { "missing", "was not found" },
	[SOURCE_UNREADABLE] = { "unreadable", "cannot be read as text" },
	[SOURCE_NEWER] = { "newer", "was modified after the program was built, and is not shown" },
	[SOURCE_CHANGED] = { "changed", "has changed since it was compiled, and is not shown" },
	[SOURCE_DOUBTFUL] = { "doubtful", "is newer than the program, and may have changed" },
	[SOURCE_UNCHANGED] = { "unchanged", NULL },
	[SOURCE_VERIFIED] = { "verified", NULL },
};

const char *source_state_name(enum source_state state)
{
	return states[state].name;
}

const char *source_state_caveat(enum source_state state)
{
	return states[state].caveat;
}

int source_file_compare(const struct source_file *a, const struct source_file *b)
{
	if (a == b)
		return 0;
	return strcmp(a->path, b->path)						  ?:
		       strcmp(a->object->identity.path, b->object->identity.path) ?:
		       COMPARE(a->state, b->state)				  ?:
										    COMPARE(a, b);
}

static int compare_files(const void *left, const void *right)
{
	const struct source_file *a = left, *b = right;

	return strcmp(a->path, b->path) ?: COMPARE(a->state, b->state);
}

void source_files_warn(const struct source_files *files, struct catalog *catalog)
{
	AUTO_FREE VECTOR(struct source_file) suspects = {};
	size_t count = 0;

	for (size_t i = 0; i < files->entries.count; i++) {
		const struct source_entry *entry = files->entries.items[i];

		if (entry && entry->file.state >= SOURCE_NEWER &&
		    entry->file.state <= SOURCE_DOUBTFUL && !vector_push(&suspects, entry->file))
			catalog_note_out_of_memory(catalog);
	}
	vector_sort(&suspects, compare_files);
	vector_for_each(file, &suspects) {
		if ((file == suspects.items || compare_files(file - 1, file)) &&
		    count++ < MOST_WARNINGS)
			log_because(catalog->options.log, LOG_WARNING,
				    file->state == SOURCE_NEWER ? REASON_SOURCE_NEWER : REASON_NONE,
				    "%s %s", file->path, source_state_caveat(file->state));
	}
	if (count > MOST_WARNINGS)
		log_warning(catalog->options.log, "%zu more source files may have changed",
			    count - MOST_WARNINGS);
}
