#include "tools/inject/build_ids.h"

#include <sys/mman.h>

#include "base/file.h"
#include "base/local_id.h"
#include "base/text.h"
#include "formats/jitdump/jitdump.h"
#include "state/process.h"
#include "store/cache/cache.h"
#include "tools/build_ids/collect.h"

#define KNOWN_LIST_LIMIT (64 * MIB)
#define FILE_SCHEME "file://"
#define HOST_PID (-1)
#define GUEST_PID 0

/* The table goes by path, so it can speak only for a path that held one build throughout. */
struct path_claim {
	struct build_id id;
	bool disputed, listed;
};

struct build_id_stage {
	struct inject_stage stage;
	struct build_id_options options;
	struct inject *inject;
	struct hits hits;
	struct interner known_paths;
	VECTOR(struct build_id) known_ids;
	struct interner paths[2]; /* the host's and a guest's */
	VECTOR(struct path_claim) claims[2];
	struct kernel_layout kernel; /* to tell which object a kernel's mapping is of */
	bool samples_have_addresses;
};

static struct build_id_stage *from_stage(struct inject_stage *stage)
{
	return container_of(stage, struct build_id_stage, stage);
}

static struct error *add_known_id(struct build_id_stage *self, struct text entry)
{
	struct text path = entry, hex = text_word(&path);
	struct build_id id;

	path = text_trim(path);
	if (!build_id_parse(hex.at, text_length(hex), &id) || !id.size || !text_length(path))
		return error_create(ERROR_USAGE, "the known build ID '%.*s' is not 'ID PATH'",
				    (int)text_length(entry), entry.at);

	u32 number = interner_add(&self->known_paths, path.at, text_length(path));

	TRY_ALLOC(number != INTERNER_NONE && vector_extend(&self->known_ids, (size_t)number + 1));
	self->known_ids.items[number] = id;
	return NULL;
}

static struct error *add_known_list(struct build_id_stage *self, struct text path)
{
	CLEANUP(buffer_deinit) struct buffer contents = {};
	AUTO_FREE char *name = strndup(path.at, text_length(path));
	struct text line;

	TRY_ALLOC(name);
	TRY(file_read(name, KNOWN_LIST_LIMIT, &contents));
	for (struct text rest = text_from_file(buffer_bytes(&contents));
	     text_next_line(&rest, &line, NULL);)
		TRY(add_known_id(self, line));
	return NULL;
}

static struct error *parse_known_ids(struct build_id_stage *self, const char *list)
{
	struct text entry;

	for (struct text rest = text_from_string(list); text_next_field(&rest, ',', &entry);) {
		if (starts_with(entry.at, FILE_SCHEME))
			TRY(add_known_list(
				self, (struct text){ entry.at + strlen(FILE_SCHEME), entry.end }));
		else if (text_length(entry))
			TRY(add_known_id(self, entry));
	}
	return NULL;
}

static const struct build_id *known_id(const struct build_id_stage *self, const char *path)
{
	u32 number = interner_find(&self->known_paths, path, strlen(path));

	return number < self->known_ids.count ? &self->known_ids.items[number] : NULL;
}

/* None where there is nothing that another tool could use. */
static struct build_id id_to_stamp(const struct build_id_stage *self, struct object *object)
{
	const struct build_id *known = known_id(self, object->identity.path);
	struct build_id id = known ? *known : object_build_id(object);

	return local_id_kind(&id) == LOCAL_ID_NONE ? id : (struct build_id){};
}

static struct path_claim *find_claim(struct build_id_stage *self, const char *path, bool guest)
{
	u32 number = interner_find(&self->paths[guest], path, strlen(path));

	return number < self->claims[guest].count ? &self->claims[guest].items[number] : NULL;
}

static struct error *claim_path(struct build_id_stage *self, struct object *object)
{
	const char *path = object_table_name(object);
	bool guest = object->identity.guest;
	struct build_id id = id_to_stamp(self, object);
	struct path_claim *claim = find_claim(self, path, guest);

	if (claim) {
		claim->disputed |=
			!build_id_matches(&claim->id, &id) && (claim->id.size || id.size);
		return NULL;
	}
	TRY_ALLOC(interner_add(&self->paths[guest], path, strlen(path)) != INTERNER_NONE);
	TRY_ALLOC(vector_push(&self->claims[guest], (struct path_claim){ .id = id }));
	return NULL;
}

/* False if the table has the path already, or cannot have it. */
static bool make_entry(struct build_id_stage *self, const struct hit *hit,
		       struct build_id_record *entry)
{
	const struct object_identity *identity = &hit->object->identity;
	const struct recording *recording = self->inject->session->recording;
	const char *path = object_table_name(hit->object);
	struct path_claim *claim = find_claim(self, path, identity->guest);

	if (!claim->id.size || claim->disputed || claim->listed)
		return false;
	claim->listed = true;
	*entry = (struct build_id_record){ identity->guest ? GUEST_PID : HOST_PID, hit->mode,
					   claim->id, path };
	/* The thread that reads a live pipe may be adding to its table. */
	return !recording->seekable || !recording_build_id(recording, path, identity->guest);
}

static struct error *find_mapping(struct build_id_stage *self, const struct record *record,
				  const struct mmap_record *mmap, struct mapping *mapping)
{
	struct catalog *catalog = self->inject->session->catalog;

	*mapping = (struct mapping){};
	if (record_cpu_mode(record) == CPU_MODE_KERNEL) {
		TRY(kernel_layout_apply(&self->kernel, catalog, record));

		const struct mapping *found = kernel_layout_find(&self->kernel, mmap->start);

		if (found)
			*mapping = *found;
		return NULL;
	}
	if (record_cpu_mode(record) == CPU_MODE_GUEST_KERNEL ||
	    record_cpu_mode(record) == CPU_MODE_GUEST_USER)
		return NULL;
	return mapping_of_file(catalog, mmap, mapping);
}

static bool is_unused(const struct build_id_stage *self, const struct mmap_record *mmap,
		      const struct mapping *mapping)
{
	if (!(mmap->protection & PROT_EXEC) && self->samples_have_addresses)
		return false;
	/* These say which kernel ran, and where generated code is described. */
	if (!mapping->object || mapping->object->identity.kind == OBJECT_KERNEL ||
	    jitdump_is_path(mmap->path))
		return false;
	return !hits_include_mapping(&self->hits, mapping);
}

static void write_with_id(const struct build_id_stage *self, struct rewrite *rewrite,
			  struct mmap_record *mmap)
{
	const struct record *record = rewrite->record;
	const struct event *event =
		record->event ? record->event : self->inject->events.list.items[0];
	struct record_origin origin = { .attr = &event->attr };

	sample_id_parse(record, &origin.id);
	if (record->type == RECORD_MMAP) {
		mmap->protection |= PROT_READ;
		mmap->flags = MAP_PRIVATE;
	}
	compose_mmap(rewrite->out, RECORD_MMAP2, record->misc, mmap, &origin);
	rewrite->replaced = true;
}

/* False for other records, and for a malformed one, which is copied as it stands. */
static bool parse_mapping(const struct build_id_stage *self, const struct record *record,
			  struct mmap_record *mmap)
{
	if ((record->type != RECORD_MMAP && record->type != RECORD_MMAP2) ||
	    !self->inject->events.list.count)
		return false;

	struct error *malformed = mmap_record_parse(record, mmap);
	bool is_sound = !malformed;

	error_destroy(malformed);
	return is_sound;
}

static struct error *rewrite_mapping(struct inject_stage *stage, struct rewrite *rewrite)
{
	struct build_id_stage *self = from_stage(stage);
	const struct record *record = rewrite->record;
	struct mmap_record mmap;
	struct mapping mapping;

	if (!parse_mapping(self, record, &mmap))
		return NULL;
	TRY(find_mapping(self, record, &mmap, &mapping));
	if (self->options.in_mappings && is_unused(self, &mmap, &mapping)) {
		rewrite->replaced = true;
		return NULL;
	}
	if (!mapping.object || !hits_find(&self->hits, mapping.object))
		return NULL;

	const struct object_identity *identity = &mapping.object->identity;
	bool is_known = known_id(self, identity->path);
	bool is_disputed =
		find_claim(self, object_table_name(mapping.object), identity->guest)->disputed;

	if (mmap.build_id.size ? !is_known : !self->options.in_mappings && !is_disputed)
		return NULL;
	mmap.build_id = id_to_stamp(self, mapping.object);
	if (mmap.build_id.size)
		write_with_id(self, rewrite, &mmap);
	return NULL;
}

static int compare_entries(const void *left, const void *right)
{
	const struct build_id_record *a = left, *b = right;
	int order = strcmp(a->path, b->path);

	return order ? order : COMPARE(a->mode, b->mode);
}

static struct error *correct_table(struct inject_stage *stage, struct inject *inject)
{
	vector_for_each(listed, &inject->build_ids) {
		const struct build_id *known = known_id(from_stage(stage), listed->path);

		if (known)
			listed->build_id = *known;
	}
	return NULL;
}

static struct error *fill_table(struct build_id_stage *self)
{
	struct inject *inject = self->inject;
	AUTO_FREE VECTOR(struct build_id_record) entries = {};
	struct build_id_record entry;

	TRY(correct_table(&self->stage, inject));
	vector_for_each(hit, &self->hits.list) {
		if (make_entry(self, hit, &entry))
			TRY_ALLOC(vector_push(&entries, entry));
	}
	vector_sort(&entries, compare_entries);
	vector_for_each(added, &entries)
		TRY(inject_add_build_id(inject, *added));
	return NULL;
}

static struct error *survey_hits(struct inject_stage *stage, struct inject *inject)
{
	struct build_id_stage *self = from_stage(stage);
	struct error *error = hits_count(&self->hits, inject->session, true);
	bool disputed = false;

	/* The copy meets the same damage, and reports it. */
	if (error && error->code != ERROR_CORRUPT)
		return error;
	inject->input_is_sound = !error;
	error_destroy(error);
	vector_for_each(hit, &self->hits.list)
		TRY(claim_path(self, hit->object));
	vector_for_each(claim, &self->claims[false])
		disputed |= claim->disputed;
	vector_for_each(event, &inject->events.list)
		self->samples_have_addresses |= event_has(*event, SAMPLE_ADDR);
	if (disputed || self->options.in_mappings || self->known_ids.count) {
		stage->rewrite = rewrite_mapping;
		stage->serial = true;
		TRY(kernel_layout_init(&self->kernel, inject->session->catalog, false));
	}
	return fill_table(self);
}

/* perf fills the cache whenever it writes a table, and a later rebuild should not cost names. */
static struct error *fill_cache(struct inject_stage *stage, struct inject *inject)
{
	if (!writer_is_pipe(inject->writer))
		cache_binaries(inject->session->catalog, &from_stage(stage)->hits);
	return NULL;
}

/* A mapping's own ID outranks the table's. In a stream, its hits are still to come. */
static void correct_mapping(const struct build_id_stage *self, struct rewrite *rewrite)
{
	struct mmap_record mmap;

	if (!self->known_ids.count || !parse_mapping(self, rewrite->record, &mmap) ||
	    !mmap.build_id.size)
		return;

	/* The kernel's mapping has a symbol after its name. */
	const struct build_id *known = known_id(
		self, starts_with(mmap.path, CACHE_KERNEL_NAME) ? CACHE_KERNEL_NAME : mmap.path);

	if (!known)
		return;
	mmap.build_id = *known;
	write_with_id(self, rewrite, &mmap);
}

/* Between two pipes, each ID goes out before the first sample that needs it. */
static struct error *stream_ids(struct inject_stage *stage, struct rewrite *rewrite)
{
	struct build_id_stage *self = from_stage(stage);
	size_t known = self->hits.list.count;
	struct build_id_record entry;

	TRY(hits_add(&self->hits, rewrite->resolver, rewrite->item, rewrite->sample));
	for (size_t i = known; i < self->hits.list.count; i++) {
		const struct hit *hit = &self->hits.list.items[i];

		TRY(claim_path(self, hit->object));
		if (make_entry(self, hit, &entry))
			compose_build_id(rewrite->out, &entry);
	}
	correct_mapping(self, rewrite);
	return NULL;
}

static void destroy(struct inject_stage *stage)
{
	struct build_id_stage *self = from_stage(stage);

	hits_deinit(&self->hits);
	interner_deinit(&self->known_paths);
	vector_deinit(&self->known_ids);
	for (size_t i = 0; i < ARRAY_SIZE(self->paths); i++) {
		interner_deinit(&self->paths[i]);
		vector_deinit(&self->claims[i]);
	}
	kernel_layout_release(&self->kernel);
	free(self);
}

struct error *inject_build_ids(struct inject *inject, const struct build_id_options *options)
{
	struct recording *recording = inject->session->recording;
	struct build_id_stage *self = calloc(1, sizeof(*self));
	bool streams = !recording->seekable && writer_is_pipe(inject->writer) &&
		       !options->every_object && !options->in_mappings &&
		       !recording->has_auxtrace && !inject->stages.count;

	TRY_ALLOC(self);
	self->options = *options;
	self->inject = inject;
	self->hits.every_object = options->every_object;
	/* perf lists these too, and they cost no look at a file. */
	self->hits.stated_objects = !options->in_mappings;
	self->hits.no_unwinding = options->every_object;
	self->hits.note_mappings = options->in_mappings;
	if (streams)
		self->stage = (struct inject_stage){ .replay = true,
						     .prepare = correct_table,
						     .rewrite = stream_ids };
	else
		self->stage = (struct inject_stage){ .keeps_header = true,
						     .prepare = survey_hits,
						     .finish = fill_cache };
	self->stage.serial = streams;
	self->stage.destroy = destroy;
	TRY(inject_add_stage(inject, &self->stage));
	if (options->known)
		TRY(parse_known_ids(self, options->known));
	return streams ? NULL : recording_make_seekable(recording);
}
