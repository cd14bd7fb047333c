#include "formats/dwarf/scopes.h"

/* The CPU's own prefetching stops at the end of each page. */
#define READ_AHEAD KIB
/* So that the offsets and the numbers of its scopes take 32 bits. */
#define LARGEST_UNIT INT32_MAX
#define DEEPEST_NESTING 1024
/* After a unit's last entry. */
#define MOST_PADDING 16

/* A scope whose children are being read. */
struct open_scope {
	u32 index;
	bool has_addresses;
	size_t depth;
};

struct scope_decoder {
	struct scope_tree *tree;
	struct cursor cursor;
	size_t depth;
	VECTOR(struct open_scope) open;
};

static void close_scopes(struct scope_decoder *decoder)
{
	while (decoder->open.count && vector_last(&decoder->open)->depth >= decoder->depth) {
		struct scope_tree *tree = decoder->tree;
		struct scope *scope =
			&tree->scopes.items[decoder->open.items[--decoder->open.count].index];

		scope->after = tree->scopes.count;
		if (scope->parent == NO_SCOPE)
			scope->range_count = tree->outer_calls.count - scope->first_range;
	}
}

static address_ranges *ranges_under(struct scope_tree *tree, u32 parent)
{
	if (parent == NO_SCOPE)
		return &tree->functions;
	return tree->scopes.items[parent].parent == NO_SCOPE ? &tree->outer_calls :
							       &tree->inner_calls;
}

static u32 named_by(const struct unit *unit, const struct entry *entry, u32 offset)
{
	const struct value *fields = entry->fields, *origin = &fields[FIELD_ORIGIN];
	bool defers = origin->kind == VALUE_UNIT_REFERENCE &&
		      origin->number < MIN(unit->bytes.size, LARGEST_UNIT) &&
		      !fields[FIELD_NAME].kind && !fields[FIELD_LINKAGE_NAME].kind;

	return defers ? origin->number : offset;
}

static bool add_scope(struct scope_decoder *decoder, const struct abbreviation *abbreviation,
		      u64 offset)
{
	struct scope_tree *tree = decoder->tree;
	bool is_inlined = abbreviation->tag == DW_TAG_inlined_subroutine && decoder->open.count;
	u32 index = tree->scopes.count;
	u32 parent = is_inlined ? vector_last(&decoder->open)->index : NO_SCOPE;
	address_ranges *ranges = ranges_under(tree, parent);
	size_t before = ranges->count;
	struct entry entry;

	entry_read(tree->unit->abbreviations, abbreviation, &decoder->cursor, &entry);
	if (decoder->cursor.failed)
		return true;
	if (!unit_add_ranges(tree->unit, &entry, index, ranges))
		return false;

	struct scope scope = { .entry = offset,
			       .named_by = named_by(tree->unit, &entry, offset),
			       .parent = parent,
			       .after = index + 1,
			       .first_range = is_inlined ? before : tree->outer_calls.count,
			       .range_count = is_inlined ? ranges->count - before : 0,
			       .call_file = entry.fields[FIELD_CALL_FILE].number,
			       .call_line = entry.fields[FIELD_CALL_LINE].number,
			       .call_part = { entry.fields[FIELD_CALL_COLUMN].number,
					      entry.fields[FIELD_DISCRIMINATOR].number } };
	struct open_scope open = { index, ranges->count > before, decoder->depth };

	return vector_push(&tree->scopes, scope) &&
	       (!abbreviation->has_children || vector_push(&decoder->open, open));
}

/* No address leads to the calls in a function that the linker discarded. C++ has many such. */
static bool is_scope(const struct scope_decoder *decoder, const struct abbreviation *abbreviation)
{
	if (!abbreviation->has_code)
		return false;
	if (abbreviation->tag == DW_TAG_inlined_subroutine)
		return !decoder->open.count || vector_last(&decoder->open)->has_addresses;
	return abbreviation->tag == DW_TAG_subprogram;
}

/*
 * Of an entry that is no scope. A type or an abstract function may hold a function with code, as a
 * lambda's class does. These hold only parameters, or the calls in discarded code.
 */
static bool holds_no_scope(const struct abbreviation *abbreviation)
{
	return abbreviation->tag == DW_TAG_call_site || abbreviation->tag == DW_TAG_GNU_call_site ||
	       (abbreviation->tag == DW_TAG_inlined_subroutine && abbreviation->has_code);
}

/* Just after an entry, goes on to its sibling if the children are of no use and it tells where. */
static bool skip_children(const struct unit *unit, const struct abbreviation *abbreviation,
			  struct cursor *cursor)
{
	if (!abbreviation->ends_with_sibling || !holds_no_scope(abbreviation) || cursor->failed)
		return false;

	u64 here = cursor->at - unit->bytes.data;
	u64 sibling = load_u32(cursor->at - sizeof(u32), cursor->swap);

	if (sibling <= here || sibling >= unit->bytes.size)
		return false;
	cursor_skip(cursor, sibling - here);
	return true;
}

static bool read_entries(struct scope_decoder *decoder)
{
	const struct unit *unit = decoder->tree->unit;
	struct cursor *cursor = &decoder->cursor;
	u64 offset = 0;

	while (cursor_left(cursor) && decoder->depth && decoder->depth < DEEPEST_NESTING &&
	       cursor->at - unit->bytes.data < LARGEST_UNIT) {
		offset = cursor->at - unit->bytes.data;
		prefetch_line(cursor->at + MIN(cursor_left(cursor), READ_AHEAD));

		const struct abbreviation *abbreviation = entry_begin(unit->abbreviations, cursor);

		if (!abbreviation) {
			decoder->depth--;
			close_scopes(decoder);
			continue;
		}
		if (!is_scope(decoder, abbreviation)) {
			entry_skip(unit->abbreviations, abbreviation, cursor);
			if (skip_children(unit, abbreviation, cursor))
				continue;
		} else if (!add_scope(decoder, abbreviation, offset)) {
			return false;
		}
		decoder->depth += abbreviation->has_children;
	}
	if (cursor->failed || cursor_left(cursor) > MOST_PADDING)
		unit_note_damage(unit, offset);
	return true;
}

bool scope_tree_decode(struct scope_tree *tree, const struct unit *unit)
{
	struct scope_decoder decoder = {
		.tree = tree,
		.cursor = unit_cursor(unit, unit->first_child),
		.depth = 1,
	};

	tree->unit = unit;
	if (!unit_file_afford(unit->file, unit->bytes.size / sizeof(u32)))
		return true;

	bool done = read_entries(&decoder);

	decoder.depth = 0;
	close_scopes(&decoder);
	vector_deinit(&decoder.open);
	if (!done)
		vector_deinit(&tree->functions);
	return range_map_finish(&tree->functions) && done;
}

void scope_tree_deinit(struct scope_tree *tree)
{
	vector_deinit(&tree->scopes);
	vector_deinit(&tree->functions);
	vector_deinit(&tree->outer_calls);
	vector_deinit(&tree->inner_calls);
}

static bool holds(const struct address_range *range, u64 address)
{
	return address - range->start < range->end - range->start;
}

static bool covers(const struct scope_tree *tree, const struct scope *call, u64 address)
{
	for (size_t i = 0; call->parent != NO_SCOPE && i < call->range_count; i++) {
		if (holds(&tree->inner_calls.items[call->first_range + i], address))
			return true;
	}
	return false;
}

static struct scope *innermost_call(const struct scope_tree *tree, size_t outer, u64 address)
{
	struct scope *found = &tree->scopes.items[outer];

	for (size_t i = outer + 1; i < found->after;) {
		struct scope *scope = &tree->scopes.items[i];

		if (covers(tree, scope, address)) {
			found = scope;
			i++;
		} else {
			i = scope->after;
		}
	}
	return found;
}

struct scope *scope_tree_find(const struct scope_tree *tree, u64 address)
{
	const struct address_range *range = range_map_find(&tree->functions, address);

	if (!range)
		return NULL;

	struct scope *function = &tree->scopes.items[range->value];

	for (size_t i = 0; i < function->range_count; i++) {
		const struct address_range *call =
			&tree->outer_calls.items[function->first_range + i];

		/* The calls of a nested function lie in between. */
		if (holds(call, address) && tree->scopes.items[call->value].parent == range->value)
			return innermost_call(tree, call->value, address);
	}
	return function;
}
