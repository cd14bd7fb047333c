#include "symbols/kernel/sources.h"

#include <sys/utsname.h>
#include <unistd.h>

#include "store/cache/label.h"
#include "store/kallsyms_paths.h"
#include "store/origin.h"
#include "symbols/kernel/identity.h"
#include "symbols/kernel/image.h"
#include "symbols/kernel/running.h"

/* A module's first function lies at the start of its memory, but for some padding. */
#define MAX_FIRST_CODE_OFFSET SMALLEST_PAGE

static bool is_cached(enum source_kind kind)
{
	return kind >= SOURCE_CACHED;
}

static bool has_other_host_name(const struct recording *recording)
{
	struct utsname host;

	return recording && recording->environment.hostname && uname(&host) == 0 &&
	       strcmp(recording->environment.hostname, host.nodename) != 0;
}

/* NULL if the running kernel is the recorded build, as far as can be told; else why not. */
static const char *running_kernel_differs(struct kernel_image *image)
{
	const struct origin *origin = origin_of(&image->object.catalog->store);
	const struct build_id *recorded = &image->object.identity.build_id;

	if (origin->kernel == LIKENESS_OTHER)
		return origin->difference;
	if (recorded->size && origin->running_kernel_id.size) {
		if (!build_id_matches(recorded, &origin->running_kernel_id))
			return "the kernel's build ID differs";
	} else if (origin->elsewhere) {
		return origin->difference;
	} else if (origin->kernel == LIKENESS_UNKNOWN) {
		return "nothing shows that the recording is of this kernel";
	}
	/* Machines that run the same build have it at different addresses. */
	if (!image->reference_address && has_other_host_name(image->object.catalog->recording))
		return "the host name differs, and the kernel's address was not recorded";
	return NULL;
}

static void refuse(struct kernel_image *image, struct kallsyms_source *source,
		   enum unknown_reason reason, const char *why)
{
	object_note_attempt(&image->object, source->path, "%s", why);
	if (source->kind == SOURCE_OPTION)
		log_warning(image->object.catalog->options.log, "%s is not used: %s", source->path,
			    why);
	source->reason = reason;
	source->table = NULL;
	kallsyms_deinit(&source->own_table);
}

static void refuse_for_error(struct kernel_image *image, struct kallsyms_source *source,
			     const struct error *error)
{
	if (error->code == ERROR_NO_MEMORY)
		catalog_note_out_of_memory(image->object.catalog);
	refuse(image, source, UNKNOWN_NONE, error_cause(error, source->path));
}

static struct error *read_file(struct kernel_image *image, struct kallsyms_source *source)
{
	CLEANUP(kallsyms_reader_deinit) struct kallsyms_reader reader = {};

	TRY(kallsyms_reader_open(&reader, source->path, source->kind == SOURCE_OPTION));
	TRY(kallsyms_read(&source->own_table, &reader, (struct kallsyms_limits){}));
	if (reader.first_bad_line && source->own_table.core.count && source->kind == SOURCE_OPTION)
		log_warning(
			image->object.catalog->options.log,
			"%s: line %zu is not ADDRESS TYPE NAME [MODULE]; such lines are skipped",
			source->path, reader.first_bad_line);
	source->has_bad_line = reader.first_bad_line;
	source->table = &source->own_table;
	return NULL;
}

static struct error *read_embedded(struct kernel_image *image, struct kallsyms_source *source)
{
	TRY(kallsyms_parse(&source->own_table,
			   image->object.catalog->recording->embedded_kallsyms));
	source->table = &source->own_table;
	return NULL;
}

static void read_running(struct kernel_image *image, struct kallsyms_source *source)
{
	const char *difference = running_kernel_differs(image);

	if (difference) {
		refuse(image, source, UNKNOWN_NONE, difference);
		return;
	}

	const struct error *error = running_kallsyms(image->object.catalog, &source->table);

	if (error)
		refuse_for_error(image, source, error);
}

bool kallsyms_source_confirms(const struct kernel_image *image,
			      const struct kallsyms_source *source,
			      const struct module_range *range)
{
	const struct recording *recording = image->object.catalog->recording;
	const struct kallsyms_owner *listed = kallsyms_module(source->table, range->name);

	if (!source->same_boot || !listed || listed->first_code < range->start ||
	    (range->end && listed->first_code >= range->end))
		return false;
	/* There the module's GOT and PLT come first. */
	if (recording && recording->environment.arch == ARCH_S390X)
		return true;
	return listed->first_code - range->start < MAX_FIRST_CODE_OFFSET;
}

static bool has_recorded_modules(struct kernel_image *image, const struct kallsyms_source *source)
{
	bool same = source->same_boot;

	pthread_mutex_lock(&image->object.catalog->lock);
	vector_for_each(range, &image->first_modules) {
		if (kallsyms_module(source->table, range->name) &&
		    !kallsyms_source_confirms(image, source, range))
			same = false;
	}
	pthread_mutex_unlock(&image->object.catalog->lock);
	return same;
}

/* False if nothing says where the recorded kernel lay, and nobody vouches for the source. */
static bool find_shift(struct kernel_image *image, struct kallsyms_source *source)
{
	u64 listed =
		image->reference_address ? kallsyms_address_of(source->table, image->reference) : 0;

	source->shift = listed ? image->reference_address - listed : 0;
	source->same_boot = !source->shift;
	if (source->kind == SOURCE_RUNNING &&
	    origin_of(&image->object.catalog->store)->boot == LIKENESS_OTHER) {
		source->same_boot = false;
		return listed;
	}
	return listed || !is_cached(source->kind);
}

/* A cache entry has only its path to speak for it, and perf has filed wrong and cut ones. */
static bool cached_copy_is_suspect(struct kernel_image *image, const struct kallsyms_source *source)
{
	return !running_kernel_differs(image) &&
	       (source->has_bad_line || !kallsyms_address_of(source->table, "_etext") ||
		!running_kallsyms_begin_like(source->table));
}

/* perf ends the mapping at _etext or _edata, at the first module above it, or nowhere. */
static bool ends_as_listed(const struct kernel_image *image, const struct kallsyms *table)
{
	const struct kallsyms_symbol *last = vector_floor(&table->core, address, image->end);
	const struct kallsyms_symbol *module = vector_floor(
		&table->loaded, address, add_saturating(image->end, MAX_FIRST_CODE_OFFSET));

	return image->end == UINT64_MAX || (last && last->address == image->end) ||
	       (module && module->address >= image->end);
}

/*
 * A mapping that ends at an odd place near the text ends at _etext or _edata. Other ends are round,
 * or far away, and say nothing.
 */
static bool has_other_size(const struct kernel_image *image, const struct kallsyms_source *source)
{
	u64 end = image->end - source->shift;
	const struct kallsyms_symbol *last = vector_floor(&source->table->core, address, end);

	if (!image->reference_address || image->end % SMALLEST_PAGE == 0 ||
	    image->end - image->start >= MAX_IMAGE_SIZE || (last && last->address == end))
		return false;
	return end < kallsyms_address_of(source->table, "_etext") ||
	       kallsyms_address_of(source->table, "_edata");
}

static bool lists_a_first_module(struct kernel_image *image, const struct kallsyms_source *source)
{
	pthread_mutex_lock(&image->object.catalog->lock);

	bool found = !image->first_modules.count;

	vector_for_each(range, &image->first_modules)
		found |= kallsyms_source_confirms(image, source, range);
	pthread_mutex_unlock(&image->object.catalog->lock);
	return found;
}

/* Without KASLR all kernels of an architecture have their text at one address. */
static bool running_is_lookalike(struct kernel_image *image, const struct kallsyms_source *source)
{
	return kernel_image_is_nameless(image) &&
	       (!ends_as_listed(image, source->table) || !lists_a_first_module(image, source));
}

static void judge(struct kernel_image *image, struct kallsyms_source *source)
{
	if (kallsyms_is_restricted(source->table)) {
		refuse(image, source, UNKNOWN_KERNEL_RESTRICTED,
		       "its addresses are all zero; read it as root, or with kernel.kptr_restrict=0");
	} else if (!source->table->core.count && !source->table->loaded.count) {
		refuse(image, source, UNKNOWN_NONE, "it has no line ADDRESS TYPE NAME [MODULE]");
	} else if (!find_shift(image, source)) {
		refuse(image, source, UNKNOWN_OTHER_BOOT,
		       "it may be from another boot, and no symbol shows where the kernel lay");
	} else if (source->kind == SOURCE_OPTION && has_other_size(image, source)) {
		refuse(image, source, UNKNOWN_NONE, "it is of a kernel of another size");
	} else if (source->kind == SOURCE_RUNNING && running_is_lookalike(image, source)) {
		refuse(image, source, UNKNOWN_NONE,
		       "the recorded kernel has another size or other modules");
	} else if (is_cached(source->kind) && cached_copy_is_suspect(image, source)) {
		refuse(image, source, UNKNOWN_NONE, "it is cut short, or is not this kernel's");
	} else {
		source->same_modules = has_recorded_modules(image, source);
		object_note_attempt(&image->object, source->path, NULL);
	}
}

static bool find_cached(struct kernel_image *image, enum source_kind kind, struct buffer *path)
{
	struct object *object = &image->object;
	struct kallsyms_query query = { &object->catalog->store, kernel_object_build_id(object),
					image->reference, image->reference_address };

	/* That is where an archive has the symbols of a kernel whose ID was not recorded. */
	if (!query.id.size)
		query.id = recording_label(object->catalog->recording, object->identity.path, 0);
	if (kind == SOURCE_CACHED_KCORE)
		return kallsyms_find_with_kcore(&query, path);
	return kallsyms_find_cached(&query, kind - SOURCE_CACHED, path);
}

/* A path to free, which need not exist; NULL if this recording has no source of that kind. */
static char *source_path(struct kernel_image *image, enum source_kind kind)
{
	struct catalog *catalog = image->object.catalog;
	const struct recording *recording = catalog->recording;
	bool guest = image->object.identity.guest;
	const char *option = guest ? catalog->options.guest_kallsyms : catalog->options.kallsyms;
	struct buffer path = {};

	if (kind == SOURCE_OPTION && option)
		buffer_string(&path, option);
	else if (kind == SOURCE_RUNNING && !guest)
		buffer_string(&path, RUNNING_KALLSYMS);
	else if (kind == SOURCE_KCORE_DIRECTORY && !guest && recording &&
		 recording->form == RECORDING_DIRECTORY)
		buffer_printf(&path, "%s/" KCORE_DIRECTORY "/kallsyms", recording->path);
	else if (kind == SOURCE_EMBEDDED && !guest && recording &&
		 recording->embedded_kallsyms.size)
		buffer_string(&path, recording->path);
	else if (kind >= SOURCE_CACHED && !find_cached(image, kind, &path))
		buffer_deinit(&path);
	if (path.size)
		buffer_terminate(&path);
	if (path.failed) {
		catalog_note_out_of_memory(catalog);
		buffer_deinit(&path);
	}
	return path.data;
}

static void load(struct kernel_image *image, struct kallsyms_source *source)
{
	source->path = source_path(image, source->kind);
	if (!source->path)
		return;
	if (source->kind == SOURCE_RUNNING) {
		read_running(image, source);
	} else {
		struct error *error = source->kind == SOURCE_EMBEDDED ?
					      read_embedded(image, source) :
					      read_file(image, source);

		if (error)
			refuse_for_error(image, source, error);
		error_destroy(error);
	}
	if (source->table)
		judge(image, source);
}

const struct kallsyms_source *kallsyms_source(struct kernel_image *image, enum source_kind kind)
{
	struct kallsyms_source *source = &image->sources[kind];

	if (once_begin(&source->once)) {
		source->kind = kind;
		load(image, source);
		once_end(&source->once);
	}
	return source->table ? source : NULL;
}

void kallsyms_source_deinit(struct kallsyms_source *source)
{
	free(source->path);
	kallsyms_deinit(&source->own_table);
	kcore_close(source->kcore);
}

const struct kallsyms_source *kallsyms_source_for_core(struct kernel_image *image)
{
	const struct kallsyms_source *source = NULL;

	/* Reading a copy takes a tenth of the time that the kernel needs to print its own. */
	for (enum source_kind kind = SOURCE_CACHED; kind < SOURCE_COUNT && !source; kind++)
		source = kallsyms_source(image, kind);
	if (!source)
		source = kallsyms_source(image, SOURCE_RUNNING);
	image->object.unverified = source && !image->object.identity.build_id.size;
	return source;
}

enum unknown_reason kallsyms_sources_reason(struct kernel_image *image)
{
	for (enum source_kind kind = 0; kind < SOURCE_COUNT; kind++) {
		if (!kallsyms_source(image, kind) && image->sources[kind].reason)
			return image->sources[kind].reason;
	}
	return UNKNOWN_NO_KERNEL_SYMBOLS;
}

const struct kallsyms_source *kallsyms_source_listing(struct kernel_image *image, u64 address,
						      struct kallsyms_match *match)
{
	for (enum source_kind kind = 0; kind < SOURCE_COUNT; kind++) {
		const struct kallsyms_source *source = kallsyms_source(image, kind);

		if (!source || !source->same_modules ||
		    !kallsyms_find_loaded(source->table, address, 0, match))
			continue;
		/* Generated code comes and goes too often for a copy of another day. */
		if (!is_cached(kind) || !kallsyms_owner_is_generated(match->owner))
			return source;
	}
	return NULL;
}

static void open_kcore(struct kernel_image *image, struct kallsyms_source *source)
{
	CLEANUP(buffer_deinit) struct buffer path = {};
	const char *name = base_name(source->path);

	if (strcmp(name, "kallsyms") != 0 ||
	    (is_cached(source->kind) && source->kind != SOURCE_CACHED_KCORE))
		return;
	buffer_append(&path, source->path, name - source->path);
	buffer_string(&path, "kcore");

	const struct file_query query = object_query(&image->object);
	struct error *error = kcore_open(buffer_terminate(&path), &source->kcore);

	if (error)
		query_note_error(&query, buffer_terminate(&path), error);
	else
		query_note_attempt(&query, source->kcore->path, NULL);
	error_destroy(error);
}

size_t kallsyms_source_read(struct kernel_image *image, enum source_kind kind, u64 address,
			    void *code, size_t size)
{
	struct kallsyms_source *source = &image->sources[kind];

	if (!kallsyms_source(image, kind) || !source->same_boot)
		return 0;
	if (once_begin(&source->kcore_once)) {
		open_kcore(image, source);
		once_end(&source->kcore_once);
	}
	return source->kcore ? kcore_read(source->kcore, address, code, size) : 0;
}

size_t kallsyms_sources_read_core(struct kernel_image *image, u64 address, void *code, size_t size)
{
	size_t got = 0;

	for (enum source_kind kind = 0; kind < SOURCE_COUNT && !got; kind++)
		got = kallsyms_source_read(image, kind, address, code, size);
	return got;
}

static bool samples_the_kernel(const struct recording *recording)
{
	vector_for_each(event, &recording->events.list) {
		if (!((*event)->attr.flags & ATTR_EXCLUDE_KERNEL))
			return true;
	}
	return false;
}

void kallsyms_sources_prefetch(struct kernel_image *image, bool for_modules)
{
	struct catalog *catalog = image->object.catalog;

	if (!image->recorded || image->object.identity.guest ||
	    (catalog->options.vmlinux && !for_modules) || !catalog->recording ||
	    !samples_the_kernel(catalog->recording) || running_kernel_differs(image))
		return;

	/* A cached copy serves for the core, but is second best for modules. */
	bool cache_serves = !for_modules && !kernel_image_is_nameless(image);

	for (enum source_kind kind = 0; kind <= SOURCE_CACHED; kind++) {
		if (kind == SOURCE_RUNNING || (is_cached(kind) && !cache_serves))
			continue;

		AUTO_FREE char *path = source_path(image, kind);

		if (path && access(path, R_OK) == 0)
			return;
	}
	running_kallsyms_start(catalog);
}
