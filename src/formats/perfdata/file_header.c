#include "formats/perfdata/file_header.h"

#include <errno.h>
#include <unistd.h>

#include "base/file.h"
#include "formats/perfdata/features.h"

#define HEADER_SIZE_WITHOUT_FEATURES 72
#define LARGEST_HEADER 4096
#define SECTION_ENTRY_SIZE 16
#define BITMAP_WORDS (FEATURE_COUNT / 64)

struct section {
	u64 offset, size;
};

struct loader {
	struct recording *recording;
	int fd;
	u64 file_size;
	u64 bytes_loaded;
	u64 sections_end;
};

struct error *file_header_identify(struct recording *recording, struct bytes start)
{
	if (start.size < PIPE_HEADER_SIZE)
		return error_create(ERROR_CORRUPT, "not a perf.data file: it %s",
				    start.size ? "ends inside the header at offset 0" : "is empty");

	u64 magic = load_u64(start.data, false);

	/* The first magic is the same in both byte orders; there the header's size tells. */
	if (memcmp(start.data, FILE_MAGIC_V1, sizeof(magic)) == 0)
		recording->swap = load_u64(start.data + sizeof(magic), false) > UINT32_MAX;
	else if (magic == FILE_MAGIC || __builtin_bswap64(magic) == FILE_MAGIC)
		recording->swap = magic != FILE_MAGIC;
	else
		return error_create(ERROR_CORRUPT,
				    "not a perf.data file: no PERFILE2 magic at offset 0");

	u64 size = load_u64(start.data + sizeof(magic), recording->swap);

	if (size == PIPE_HEADER_SIZE)
		recording->form = RECORDING_PIPE;
	else if (size < HEADER_SIZE_WITHOUT_FEATURES || size > LARGEST_HEADER)
		return error_create(ERROR_CORRUPT, "the header size at offset 8 is %" PRIu64, size);
	return NULL;
}

bool file_has_recording_magic(int fd)
{
	u8 magic[sizeof(u64)] = {};
	size_t got;

	error_destroy(file_read_at(fd, "", 0, magic, sizeof(magic), &got));
	return memcmp(magic, FILE_MAGIC_V1, sizeof(magic)) == 0 ||
	       load_u64(magic, false) == FILE_MAGIC || load_u64(magic, true) == FILE_MAGIC;
}

static struct section read_section(struct cursor *cursor)
{
	u64 offset = cursor_u64(cursor);

	return (struct section){ offset, cursor_u64(cursor) };
}

/* Sections do not overlap, so all together fit in the file too. */
static bool fits(const struct loader *loader, struct section section)
{
	return add_saturating(section.offset, section.size) <= loader->file_size &&
	       loader->bytes_loaded + section.size <= 2 * loader->file_size &&
	       section.size < SIZE_MAX;
}

static struct error *load(struct loader *loader, struct section section, const char *what,
			  struct cursor *cursor)
{
	size_t got;

	if (section.size && !fits(loader, section))
		return error_create(ERROR_CORRUPT,
				    "the file ends before its %s at offset %#" PRIx64, what,
				    section.offset);

	u8 *data = arena_alloc(&loader->recording->arena, section.size);

	TRY_ALLOC(data);
	TRY(file_read_at(loader->fd, what, section.offset, data, section.size, &got));
	loader->bytes_loaded += got;
	if (got)
		loader->sections_end = MAX(loader->sections_end, section.offset + got);
	*cursor = cursor_over((struct bytes){ data, got }, loader->recording->swap);
	return NULL;
}

static struct error *read_events(struct loader *loader, u64 entry_size, struct section section)
{
	struct recording *recording = loader->recording;
	struct cursor entries = {}, ids = {};

	if (entry_size < ATTR_SIZE_SMALLEST + SECTION_ENTRY_SIZE || entry_size > section.size)
		return error_create(ERROR_CORRUPT, "the header at offset 16 describes no event");
	TRY(load(loader, section, "event attributes", &entries));
	while (cursor_left(&entries) >= entry_size) {
		struct bytes attr = cursor_bytes(&entries, entry_size - SECTION_ENTRY_SIZE);
		struct event *event;

		TRY(events_add(&recording->events, attr, recording->swap, &event));
		TRY(load(loader, read_section(&entries), "event IDs", &ids));
		while (cursor_left(&ids) >= sizeof(u64))
			TRY(events_add_id(&recording->events, event, cursor_u64(&ids)));
	}
	return NULL;
}

static struct error *read_event_types(struct loader *loader, struct section section)
{
	struct cursor entries = {};

	if (!fits(loader, section))
		return NULL;
	TRY(load(loader, section, "event types", &entries));
	while (cursor_left(&entries) >= EVENT_TYPE_ENTRY_SIZE)
		TRY(features_name_by_config(loader->recording,
					    cursor_split(&entries, EVENT_TYPE_ENTRY_SIZE)));
	return NULL;
}

/* It is an array of the writer's longs, whose size matters if they are big-endian. */
static size_t read_bitmap(struct cursor *header, u64 bitmap[BITMAP_WORDS])
{
	size_t count = 0;

	for (size_t i = 0; i < BITMAP_WORDS; i++) {
		bitmap[i] = cursor_u64(header);
		count += __builtin_popcountll(bitmap[i]);
	}
	if (header->swap != HOST_BIG_ENDIAN && !(u32)bitmap[0]) {
		for (size_t i = 0; i < BITMAP_WORDS; i++)
			bitmap[i] = bitmap[i] << 32 | bitmap[i] >> 32;
	}
	return count;
}

static struct error *read_features(struct loader *loader, const u64 bitmap[BITMAP_WORDS],
				   struct section table)
{
	struct recording *recording = loader->recording;
	struct cursor entries = cursor_over((struct bytes){}, false), contents;
	size_t missing = 0;

	if (fits(loader, table))
		TRY(load(loader, table, "feature table", &entries));
	for (size_t feature = 0; feature < FEATURE_COUNT; feature++) {
		if (!(bitmap[feature / 64] & BIT(feature % 64)))
			continue;

		struct section section = read_section(&entries);

		if (entries.failed || (section.size && !fits(loader, section))) {
			missing++;
			continue;
		}
		TRY(load(loader, section, "features", &contents));
		recording->features[feature] = cursor_bytes(&contents, cursor_left(&contents));
	}
	recording->unfinished = missing;
	if (missing)
		log_loss(recording->options.log,
			 "%s: cut short: %zu of its %" PRIu64 " feature sections are missing",
			 recording->path, missing, table.size / SECTION_ENTRY_SIZE);
	return NULL;
}

/* A feature table begins with an offset in the file, and no record header reads as one. */
static bool holds_feature_table(const struct loader *loader, u64 offset)
{
	u8 word[sizeof(u64)];

	if (pread(loader->fd, word, sizeof(word), (off_t)offset) != sizeof(word))
		return false;

	u64 first = load_u64(word, loader->recording->swap);

	return first > offset && first <= loader->file_size;
}

static struct error *read_data_and_features(struct loader *loader, struct section data,
					    struct cursor *header)
{
	struct recording *recording = loader->recording;
	struct recording_part *part = recording->parts.items;
	u64 bitmap[BITMAP_WORDS];
	size_t count = read_bitmap(header, bitmap);

	part->start = data.offset;
	part->end = add_saturating(data.offset, data.size);
	if (data.offset < HEADER_SIZE_WITHOUT_FEATURES || data.offset > loader->file_size)
		return error_create(ERROR_CORRUPT,
				    "the header puts the records at offset %#" PRIx64
				    ", outside the file",
				    data.offset);

	/* A recorder completes the header when it exits, if it lives that long. */
	bool lacks_size = !data.size && !holds_feature_table(loader, data.offset);
	bool outgrew_header = !count && MAX(part->end, loader->sections_end) < loader->file_size;

	if (lacks_size || outgrew_header) {
		recording->unfinished = true;
		part->end = UINT64_MAX;
		log_loss(
			recording->options.log,
			"%s: unfinished, as its recorder was killed or still runs: the last samples and the feature sections are missing",
			recording->path);
		return NULL;
	}
	return read_features(loader, bitmap,
			     (struct section){ part->end, count * SECTION_ENTRY_SIZE });
}

struct error *file_header_read(struct recording *recording)
{
	struct loader loader = { .recording = recording, .fd = recording->parts.items[0].fd };
	struct cursor start = {}, header = {};
	struct stat status;

	if (fstat(loader.fd, &status))
		return error_os(errno, "cannot read");
	loader.file_size = status.st_size;
	TRY(load(&loader, (struct section){ sizeof(u64), sizeof(u64) }, "header", &start));
	TRY(load(&loader, (struct section){ 0, cursor_u64(&start) }, "header", &header));
	cursor_skip(&header, PIPE_HEADER_SIZE);

	u64 entry_size = cursor_u64(&header);
	struct section attrs = read_section(&header);
	struct section data = read_section(&header);
	struct section event_types = read_section(&header);

	TRY(read_events(&loader, entry_size, attrs));
	TRY(read_event_types(&loader, event_types));
	return read_data_and_features(&loader, data, &header);
}
