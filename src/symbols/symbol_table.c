#include "symbols/symbol_table.h"

#include "base/sort.h"

/* The aliases at one address, while they enclose later symbols. */
struct open_group {
	u32 first, count;
	u64 end;
};

typedef VECTOR(struct open_group) open_groups;

static u64 end_of(const struct symbol *symbol)
{
	return add_saturating(symbol->start, symbol->size);
}

static size_t next_group(const struct symbol_table *table, size_t first)
{
	const struct symbol *symbols = table->symbols.items;
	size_t next = first + 1;

	while (next < table->symbols.count && symbols[next].start == symbols[first].start)
		next++;
	return next;
}

/*
 * Gives open-ended symbols their sizes, and returns where the group ends. `limit` is where the
 * next symbol starts or the enclosing one ends.
 */
static u64 settle_group(struct symbol *first, struct symbol *last, u64 limit)
{
	u64 end = first->start, sized_end = 0;

	for (struct symbol *symbol = first; symbol <= last; symbol++) {
		if (!symbol->open_ended)
			sized_end = MAX(sized_end, end_of(symbol));
	}
	if (sized_end > first->start)
		limit = MIN(limit, sized_end);
	for (struct symbol *symbol = first; symbol <= last; symbol++) {
		if (symbol->open_ended)
			symbol->size = symbol < last ? 0 : MIN(symbol->size, limit - symbol->start);
		end = MAX(end, end_of(symbol));
	}
	return end;
}

/* Closes the groups that end by `address`; each hands back to the one around it. */
static bool close_groups(struct symbol_table *table, open_groups *open, u64 address)
{
	while (open->count && vector_last(open)->end <= address) {
		u64 end = vector_last(open)->end;

		while (open->count && vector_last(open)->end <= end)
			open->count--;
		if (!open->count)
			break;

		const struct open_group *outer = vector_last(open);

		if (!vector_push(&table->ranges,
				 (struct symbol_range){ end, outer->first, outer->count }))
			return false;
	}
	return true;
}

static bool build_ranges(struct symbol_table *table)
{
	struct symbol *symbols = table->symbols.items;
	AUTO_FREE open_groups open = {};

	if (!vector_reserve(&table->ranges, table->symbols.count))
		return false;
	for (size_t first = 0, next; first < table->symbols.count; first = next) {
		u64 start = symbols[first].start;

		next = next_group(table, first);
		if (!close_groups(table, &open, start))
			return false;

		u64 limit = next < table->symbols.count ? symbols[next].start : UINT64_MAX;

		if (open.count)
			limit = MIN(limit, vector_last(&open)->end);

		u64 end = settle_group(&symbols[first], &symbols[next - 1], limit);

		if (!vector_push(&open, (struct open_group){ first, next - first, end }) ||
		    !vector_push(&table->ranges,
				 (struct symbol_range){ start, first, next - first }))
			return false;
	}
	return close_groups(table, &open, UINT64_MAX);
}

bool symbol_table_finish(struct symbol_table *table, enum demangling demangling)
{
	if (!table->symbols.count)
		return true;
	table->demangling = demangling;
	table->readable_names = calloc(table->symbols.count, sizeof(*table->readable_names));
	if (table->readable_names && table->symbols.count < UINT32_MAX / 2 &&
	    vector_sort_by_key(&table->symbols) && build_ranges(table) &&
	    floor_index_build(&table->range_index, table->ranges.items, table->ranges.count,
			      sizeof(*table->ranges.items)))
		return true;
	symbol_table_deinit(table);
	return false;
}

void symbol_table_deinit(struct symbol_table *table)
{
	for (size_t i = 0; table->readable_names && i < table->symbols.count; i++) {
		char *name = atomic_load_explicit(&table->readable_names[i], memory_order_relaxed);

		if (name)
			free(name);
	}
	free(table->readable_names);
	vector_deinit(&table->symbols);
	vector_deinit(&table->ranges);
	floor_index_deinit(&table->range_index);
	*table = (struct symbol_table){};
}

const char *symbol_table_name(const struct symbol_table *table, const struct symbol *symbol)
{
	_Atomic(char *) *slot = &table->readable_names[symbol - table->symbols.items];
	char *known = atomic_load_explicit(slot, memory_order_acquire);

	if (known)
		return known;
	if (!table->suffix &&
	    (table->demangling == DEMANGLE_NOTHING || !may_be_mangled(symbol->name)))
		return symbol->name;

	CLEANUP(buffer_deinit) struct buffer readable = {};

	if (!demangle(symbol->name, table->demangling, &readable))
		buffer_string(&readable, symbol->name);
	if (table->suffix)
		buffer_string(&readable, table->suffix);

	char *name = strdup(buffer_terminate(&readable));

	if (name && !readable.failed && atomic_compare_exchange_strong(slot, &known, name))
		return name;
	free(name);
	return known ? known : symbol->name;
}

static int standing_of(const struct symbol *symbol)
{
	return (symbol->type != STT_NOTYPE) << 2 | (symbol->binding != STB_WEAK) << 1 |
	       (symbol->binding == STB_GLOBAL);
}

static bool is_better_alias(const struct symbol_table *table, const struct symbol *later,
			    const struct symbol *earlier)
{
	if (standing_of(later) != standing_of(earlier))
		return standing_of(later) > standing_of(earlier);

	const char *name = symbol_table_name(table, later);
	const char *rival = symbol_table_name(table, earlier);

	if (strspn(name, "_") != strspn(rival, "_"))
		return strspn(name, "_") < strspn(rival, "_");
	if (strlen(name) != strlen(rival))
		return strlen(name) > strlen(rival);
	return starts_with(rival, "SyS") || starts_with(rival, "compat_SyS");
}

void symbol_table_prefetch(const struct symbol_table *table, u64 address, unsigned int step)
{
	if (step < FLOOR_INDEX_STEPS) {
		floor_index_prefetch(&table->range_index, address, step);
		return;
	}

	const struct symbol_range *range = floor_index_find(&table->range_index, address);

	if (!range)
		return;

	const struct symbol *symbol = &table->symbols.items[range->first];
	_Atomic(char *) *readable = &table->readable_names[range->first];

	if (step == FLOOR_INDEX_STEPS) {
		/* Its neighbours tell whether it has aliases. */
		prefetch_bytes(symbol - !!range->first, 3 * sizeof(*symbol));
		prefetch_line(readable);
	} else {
		prefetch_bytes(atomic_load_explicit(readable, memory_order_relaxed) ?: symbol->name,
			       2 * CACHE_LINE);
	}
}

const struct symbol *symbol_table_find(const struct symbol_table *table, u64 address)
{
	const struct symbol_range *range = floor_index_find(&table->range_index, address);
	const struct symbol *best = NULL;

	if (!range)
		return NULL;
	for (size_t i = 0; i < range->count; i++) {
		const struct symbol *alias = &table->symbols.items[range->first + i];

		if (address < end_of(alias) && (!best || is_better_alias(table, alias, best)))
			best = alias;
	}
	return best;
}

const struct symbol *symbol_table_find_range(const struct symbol_table *table, u64 address,
					     struct margins *margins)
{
	const struct symbol_range *range = floor_index_find(&table->range_index, address);
	size_t next = range ? range - table->ranges.items + 1 : 0;

	if (next < table->ranges.count)
		margins_cut(margins, address, table->ranges.items[next].start);
	if (!range)
		return NULL;
	margins_cut(margins, address, range->start);
	for (size_t i = 0; i < range->count; i++)
		margins_cut(margins, address, end_of(&table->symbols.items[range->first + i]));
	return symbol_table_find(table, address);
}

const struct symbol *symbol_table_group(const struct symbol_table *table,
					const struct symbol *symbol, size_t *count)
{
	size_t first = symbol - table->symbols.items;

	while (first && table->symbols.items[first - 1].start == symbol->start)
		first--;
	*count = next_group(table, first) - first;
	return &table->symbols.items[first];
}

const struct symbol *symbol_table_match(const struct symbol_table *table, u64 address,
					struct symbol_match *match)
{
	const struct symbol *symbol = symbol_table_find(table, address);

	match->reason = symbol ? UNKNOWN_NONE : UNKNOWN_NO_SYMBOL;
	if (symbol) {
		match->name = symbol_table_name(table, symbol);
		match->offset = address - symbol->start;
		match->size = symbol->size;
		match->is_data = symbol->is_data;
	}
	return symbol;
}
