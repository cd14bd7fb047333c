#include "formats/dwarf/scopes.h"

#define DEEPEST_NESTING 1024
/* After a unit's last entry. */
#define MOST_PADDING 16

/* A scope whose children are being read. */
struct open_scope {
	u32 index;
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
		u32 index = decoder->open.items[--decoder->open.count].index;

		decoder->tree->scopes.items[index].after = decoder->tree->scopes.count;
	}
}

static bool add_scope(struct scope_decoder *decoder, const struct abbreviation *abbreviation,
		      u64 offset)
{
	struct scope_tree *tree = decoder->tree;
	bool is_inlined = abbreviation->tag == DW_TAG_inlined_subroutine && decoder->open.count;
	u32 index = tree->scopes.count;
	struct entry entry;

	entry_read(tree->unit->abbreviations, abbreviation, &decoder->cursor, &entry);

	struct scope scope = { .entry = offset,
			       .parent = is_inlined ? vector_last(&decoder->open)->index : NO_SCOPE,
			       .after = index + 1,
			       .first_range = tree->inlined_ranges.count,
			       .call_file = entry.fields[FIELD_CALL_FILE].number,
			       .call_line = entry.fields[FIELD_CALL_LINE].number,
			       .call_part = { entry.fields[FIELD_CALL_COLUMN].number,
					      entry.fields[FIELD_DISCRIMINATOR].number } };

	if (decoder->cursor.failed)
		return true;
	if (!unit_add_ranges(tree->unit, &entry, index,
			     is_inlined ? &tree->inlined_ranges : &tree->functions))
		return false;
	scope.range_count = tree->inlined_ranges.count - scope.first_range;
	return vector_push(&tree->scopes, scope) &&
	       (!abbreviation->has_children ||
		vector_push(&decoder->open, (struct open_scope){ index, decoder->depth }));
}

static bool is_scope(const struct abbreviation *abbreviation)
{
	return abbreviation->has_code && (abbreviation->tag == DW_TAG_subprogram ||
					  abbreviation->tag == DW_TAG_inlined_subroutine);
}

static bool read_entries(struct scope_decoder *decoder)
{
	const struct unit *unit = decoder->tree->unit;
	struct cursor *cursor = &decoder->cursor;
	u64 offset = 0;

	while (cursor_left(cursor) && decoder->depth && decoder->depth < DEEPEST_NESTING &&
	       decoder->tree->scopes.count < NO_SCOPE) {
		offset = cursor->at - unit->bytes.data;

		const struct abbreviation *abbreviation = entry_begin(unit->abbreviations, cursor);

		if (!abbreviation) {
			decoder->depth--;
			close_scopes(decoder);
			continue;
		}
		if (!is_scope(abbreviation))
			entry_skip(unit->abbreviations, abbreviation, cursor);
		else if (!add_scope(decoder, abbreviation, offset))
			return false;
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
	vector_deinit(&tree->inlined_ranges);
}

static bool covers(const struct scope_tree *tree, const struct scope *scope, u64 address)
{
	for (size_t i = 0; i < scope->range_count; i++) {
		const struct address_range *range =
			&tree->inlined_ranges.items[scope->first_range + i];

		if (address >= range->start && address < range->end)
			return true;
	}
	return false;
}

struct scope *scope_tree_find(const struct scope_tree *tree, u64 address)
{
	const struct address_range *function = range_map_find(&tree->functions, address);

	if (!function)
		return NULL;

	struct scope *found = &tree->scopes.items[function->value];

	for (size_t i = function->value + 1; i < found->after;) {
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
