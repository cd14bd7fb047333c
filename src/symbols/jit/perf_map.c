#include "symbols/jit/perf_map.h"

#include <stdio.h>

#include "base/file.h"
#include "base/sort.h"
#include "base/text.h"
#include "symbols/jit/jit_file.h"

#define MAP_SIZE_MAX (2 * GIB)
/* Of the entries that cover one address, only so many are compared. */
#define OVERLAPS_MAX 4096
/* How many forks back a name is looked for. */
#define ANCESTORS_MAX 64

struct map_entry {
	u64 start, end;
	u64 reach;	  /* the highest end in the part of the array that this is the middle of */
	const char *name; /* in the text, so a later line has a higher one */
};

struct perf_map {
	struct jit_file file;
	struct perf_map *parent;

	struct once loaded;
	struct buffer text;
	VECTOR(struct map_entry) entries; /* by start */
	atomic_bool warned, has_damaged_dump;
};

struct map_query {
	u64 address;
	const struct map_entry *latest;
	size_t hits;
	bool is_ambiguous;
};

static bool parse_line(struct text line, struct map_entry *entry)
{
	u64 size;

	if (!text_hex(&line, &entry->start) || !text_hex(&line, &size))
		return false;

	struct text name = text_trim(line);

	if (name.at == line.at || !text_length(name))
		return false;
	entry->end = add_saturating(entry->start, MAX(size, 1));
	entry->name = name.at;
	return true;
}

static u64 note_reaches(struct map_entry *entries, size_t count)
{
	if (!count)
		return 0;

	size_t half = count / 2;
	u64 left = note_reaches(entries, half);
	u64 right = note_reaches(entries + half + 1, count - half - 1);

	entries[half].reach = MAX(entries[half].end, MAX(left, right));
	return entries[half].reach;
}

static struct error *read_entries(struct perf_map *map)
{
	size_t malformed = 0, first_malformed = 0, number = 0;

	TRY(file_read(map->file.path, MAP_SIZE_MAX, &map->text));
	buffer_char(&map->text, '\n');
	TRY(buffer_check(&map->text));
	for (struct text rest = text_from_file(buffer_bytes(&map->text)), line;
	     text_next_line(&rest, &line, &number);) {
		struct map_entry entry = {};

		if (parse_line(line, &entry)) {
			map->text.data[line.end - map->text.data] = '\0';
			TRY_ALLOC(vector_push(&map->entries, entry));
		} else if (!malformed++) {
			first_malformed = number;
		}
	}
	if (malformed)
		log_loss(map->file.object.catalog->options.log,
			 "%s:%zu: not \"START SIZE NAME\"; skipped %zu such %s", map->file.path,
			 first_malformed, malformed, malformed > 1 ? "lines" : "line");
	TRY_ALLOC(sort_by_key(map->entries.items, map->entries.count, sizeof(struct map_entry)));
	note_reaches(map->entries.items, map->entries.count);
	return NULL;
}

static void load(struct perf_map *map)
{
	if (!once_begin(&map->loaded))
		return;

	struct error *error = jit_file_find(&map->file) ? read_entries(map) : NULL;

	if (error) {
		map->entries.count = 0;
		jit_file_note_error(&map->file, error);
	}
	once_end(&map->loaded);
}

static void note_hit(struct map_query *query, const struct map_entry *entry)
{
	if (query->latest && strcmp(query->latest->name, entry->name) != 0)
		query->is_ambiguous = true;
	if (!query->latest || entry->name > query->latest->name)
		query->latest = entry;
	query->hits++;
}

/* The array is searched as a tree of intervals, from the right. */
static void search(struct map_query *query, const struct map_entry *entries, size_t count)
{
	for (size_t half = count / 2; count; count = half, half /= 2) {
		const struct map_entry *middle = &entries[half];

		if (middle->reach <= query->address)
			return;
		if (query->hits >= OVERLAPS_MAX) {
			query->is_ambiguous = true;
			return;
		}
		if (middle->start > query->address)
			continue;
		search(query, middle + 1, count - half - 1);
		if (query->address < middle->end)
			note_hit(query, middle);
	}
}

static bool find_entry(struct perf_map *map, u64 address, struct symbol_match *match)
{
	struct map_query query = { .address = address };

	load(map);
	search(&query, map->entries.items, map->entries.count);
	if (!query.latest)
		return false;
	if (query.is_ambiguous && !atomic_exchange(&map->warned, true))
		log_warning(
			map->file.object.catalog->options.log,
			"%s: some sampled addresses are ambiguous, as several entries cover them; the last entry names them. A jitdump says which code was there when",
			map->file.path);
	*match = (struct symbol_match){ .name = query.latest->name,
					.offset = address - query.latest->start,
					.size = query.latest->end - query.latest->start,
					.owner = &map->file.object };
	return true;
}

static void find_symbol(struct object *object, u64 address, struct symbol_match *match)
{
	struct perf_map *own = container_of(object, struct perf_map, file.object), *map = own;

	for (size_t depth = 0; map && depth < ANCESTORS_MAX; map = map->parent, depth++) {
		if (find_entry(map, address, match))
			return;
		/* Blame the nearest map that exists, or else the first ancestor. */
		if (!depth || match->reason == UNKNOWN_NO_JIT_MAP) {
			match->reason = map->file.path ? UNKNOWN_NO_SYMBOL : map->file.reason;
			match->owner = &map->file.object;
		}
	}
	if (match->reason == UNKNOWN_NO_JIT_MAP && own->has_damaged_dump)
		match->reason = UNKNOWN_JIT_DUMP_DAMAGED;
}

void perf_map_note_damaged_dump(struct object *object)
{
	container_of(object, struct perf_map, file.object)->has_damaged_dump = true;
}

static void init(struct object *object, const void *argument)
{
	struct perf_map *map = container_of(object, struct perf_map, file.object);
	const struct perf_map_owner *owner = argument;

	map->file.pid = owner->pid;
	map->file.born = owner->born;
	if (owner->parent)
		map->parent = container_of(owner->parent, struct perf_map, file.object);
}

static void deinit(struct object *object)
{
	struct perf_map *map = container_of(object, struct perf_map, file.object);

	free(map->file.path);
	buffer_deinit(&map->text);
	vector_deinit(&map->entries);
}

struct error *perf_map_get(struct catalog *catalog, const struct perf_map_owner *owner,
			   struct object **object)
{
	static const struct object_class class = {
		.size = sizeof(struct perf_map),
		.ops = { .find_symbol = find_symbol, .deinit = deinit },
		.init = init,
	};
	char path[sizeof("/tmp/perf--2147483648.map")];
	struct object_identity identity = {
		.kind = OBJECT_JIT, .path = path, .build_id = owner->label, .instance = owner->born
	};

	snprintf(path, sizeof(path), "/tmp/perf-%" PRId32 ".map", owner->pid);
	return catalog_get(catalog, &identity, &class, owner, object);
}
