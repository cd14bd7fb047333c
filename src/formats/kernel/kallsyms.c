#include "formats/kernel/kallsyms.h"

#include "base/memory.h"

#define MAX_OWNERS (1 << 24)
#define SYMBOLS_OF_A_WHOLE_KERNEL 2000 /* at least */

/* A wider gap after a symbol is a hole in the address space, not a part of the symbol. */
#define MAX_FUNCTION_SIZE MIB
#define MAX_VARIABLE_SIZE (256 * MIB)

/* Absolute symbols are no places, and the assembler's marks and labels would split functions. */
static bool is_wanted(const struct kallsyms_line *line)
{
	const char *name = line->name.at;

	if (line->type == 'a' || line->type == 'A' || line->type == 'U' || name[0] == '$')
		return false;
	return text_length(line->name) < 2 ||
	       !((name[0] == '.' && name[1] == 'L') || (name[0] == 'L' && name[1] == '0'));
}

static struct error *add_loaded(struct kallsyms *table, const struct kallsyms_line *line,
				struct kallsyms_symbol symbol)
{
	u32 number = interner_add(&table->owner_names, line->owner.at, text_length(line->owner));

	TRY_ALLOC(number != INTERNER_NONE && vector_extend(&table->owners, (size_t)number + 1));
	if (number >= MAX_OWNERS)
		return error_create(ERROR_LIMIT, "more than %d modules", MAX_OWNERS);
	if (kallsyms_is_code(line->type)) {
		struct kallsyms_owner *owner = &table->owners.items[number];

		if (!owner->first_code || line->address < owner->first_code)
			owner->first_code = line->address;
		owner->last_code = MAX(owner->last_code, line->address);
	}
	symbol.owner = number;
	TRY_ALLOC(vector_push(&table->loaded, symbol));
	return NULL;
}

/* A whole kernel's list is long, and faulting in small pages for it would double the work. */
static NEVER_INLINE bool move_to_huge_pages(struct kallsyms *table)
{
	return vector_move_to_huge_pages(&table->core.items, &table->core.capacity,
					 HUGE_PAGE_SIZE / sizeof(*table->core.items),
					 sizeof(*table->core.items)) &&
	       vector_move_to_huge_pages(&table->names.data, &table->names.capacity,
					 2 * HUGE_PAGE_SIZE, 1);
}

static struct error *add_line(struct kallsyms *table, const struct kallsyms_line *line)
{
	struct kallsyms_symbol symbol = { .address = line->address,
					  .name = table->names.size,
					  .type = (u8)line->type };

	if (!is_wanted(line))
		return NULL;
	if (!line->address) {
		table->hidden++;
		return NULL;
	}
	if (table->names.size > INT32_MAX)
		return error_create(ERROR_LIMIT, "more than 2 GiB of symbol names");

	size_t length = text_length(line->name);
	char *name = buffer_reserve(&table->names, length + 1);

	TRY_ALLOC(name);
	*(char *)mempcpy(name, line->name.at, length) = '\0';
	table->names.size += length + 1;
	if (text_length(line->owner))
		return add_loaded(table, line, symbol);
	TRY_ALLOC(vector_push(&table->core, symbol));
	if (unlikely(table->core.count == SYMBOLS_OF_A_WHOLE_KERNEL))
		TRY_ALLOC(move_to_huge_pages(table));
	return NULL;
}

static int compare_symbols(const void *left, const void *right)
{
	const struct kallsyms_symbol *a = left, *b = right;

	return a->address != b->address ? COMPARE(a->address, b->address) :
					  COMPARE(a->name, b->name);
}

/* The kernel lists its core in order already. */
static void sort_if_needed(kallsyms_symbols *symbols)
{
	for (size_t i = 1; i < symbols->count; i++) {
		if (symbols->items[i].address < symbols->items[i - 1].address) {
			vector_sort(symbols, compare_symbols);
			return;
		}
	}
}

static struct error *finish(struct kallsyms *table)
{
	sort_if_needed(&table->core);
	sort_if_needed(&table->loaded);
	TRY_ALLOC(floor_index_build(&table->core_index, table->core.items, table->core.count,
				    sizeof(*table->core.items)));
	return NULL;
}

struct error *kallsyms_read(struct kallsyms *table, struct kallsyms_reader *reader,
			    struct kallsyms_limits limits)
{
	struct kallsyms_line line;

	do {
		if (limits.cancelled &&
		    atomic_load_explicit(limits.cancelled, memory_order_relaxed))
			return error_stop();
		TRY(kallsyms_reader_next(reader, &line));
		if (!text_length(line.name))
			break;

		struct error *error = add_line(table, &line);

		if (error)
			return error_wrap(error, "%s", reader->path);
	} while (reader->line_number != limits.max_lines);
	return finish(table);
}

struct error *kallsyms_parse(struct kallsyms *table, struct bytes contents)
{
	struct kallsyms_reader reader = kallsyms_reader_over(contents);

	return kallsyms_read(table, &reader, (struct kallsyms_limits){});
}

void kallsyms_deinit(struct kallsyms *table)
{
	vector_deinit(&table->core);
	vector_deinit(&table->loaded);
	floor_index_deinit(&table->core_index);
	buffer_deinit(&table->names);
	interner_deinit(&table->owner_names);
	vector_deinit(&table->owners);
	*table = (struct kallsyms){};
}

u64 kallsyms_address_of(const struct kallsyms *table, const char *name)
{
	vector_for_each(symbol, &table->core) {
		const char *own = kallsyms_name(table, symbol);

		if (own[0] == name[0] && strcmp(own, name) == 0)
			return symbol->address;
	}
	return 0;
}

const struct kallsyms_owner *kallsyms_module(const struct kallsyms *table, const char *name)
{
	u32 number = interner_find(&table->owner_names, name, strlen(name));

	if (number == INTERNER_NONE || !table->owners.items[number].first_code)
		return NULL;
	return &table->owners.items[number];
}

bool kallsyms_owner_is_generated(const char *owner)
{
	return strcmp(owner, "bpf") == 0 || starts_with(owner, "__builtin__");
}

/*
 * perf names an address after the last symbol listed for it, among the types that it reads. `last`
 * is the last of any type.
 */
static const struct kallsyms_symbol *choose_alias(const kallsyms_symbols *symbols,
						  const struct kallsyms_symbol *last)
{
	const size_t max_aliases = 64;

	for (size_t back = 0; back < max_aliases && back <= (size_t)(last - symbols->items);
	     back++) {
		const struct kallsyms_symbol *alias = last - back;

		if (alias->address != last->address)
			break;
		if (strchr("tTwWdDbB", alias->type))
			return alias;
	}
	return last;
}

static bool marks_an_end(const char *name)
{
	return strcmp(name, "_etext") == 0 || strcmp(name, "_einittext") == 0 ||
	       strcmp(name, "_end") == 0;
}

/* `last` is the last that starts at or below the address, or NULL. */
static bool find(const struct kallsyms *table, const kallsyms_symbols *symbols,
		 const struct kallsyms_symbol *last, u64 address, u64 limit,
		 struct kallsyms_match *match)
{
	if (!last)
		return false;

	const struct kallsyms_symbol *symbol = choose_alias(symbols, last);
	const struct kallsyms_symbol *next = last < vector_last(symbols) ? last + 1 : NULL;
	u64 start = symbol->address;
	u64 max_size = kallsyms_is_code((char)symbol->type) ? MAX_FUNCTION_SIZE : MAX_VARIABLE_SIZE;
	u64 end = next ? next->address : UINT64_MAX;

	if (!next || next->owner != symbol->owner || end - start > max_size) {
		u64 guess = add_saturating(start, -start % SMALLEST_PAGE + SMALLEST_PAGE);

		end = MIN(end, limit > start && limit - start <= max_size ? limit : guess);
	}
	*match = (struct kallsyms_match){ .name = kallsyms_name(table, symbol),
					  .start = start,
					  .size = end - start,
					  .is_data = !kallsyms_is_code((char)symbol->type) };
	if (symbols == &table->loaded)
		match->owner = kallsyms_owner_name(table, symbol);
	return address < end;
}

bool kallsyms_find_core(const struct kallsyms *table, u64 address, struct kallsyms_match *match)
{
	return find(table, &table->core, floor_index_find(&table->core_index, address), address, 0,
		    match) &&
	       !marks_an_end(match->name);
}

void kallsyms_prefetch_core(const struct kallsyms *table, u64 address, unsigned int step)
{
	if (step < FLOOR_INDEX_STEPS) {
		floor_index_prefetch(&table->core_index, address, step);
		return;
	}

	const struct kallsyms_symbol *symbol = floor_index_find(&table->core_index, address);

	if (symbol)
		prefetch_line(kallsyms_name(table, symbol));
}

bool kallsyms_find_loaded(const struct kallsyms *table, u64 address, u64 limit,
			  struct kallsyms_match *match)
{
	return find(table, &table->loaded, vector_floor(&table->loaded, address, address), address,
		    limit, match);
}
