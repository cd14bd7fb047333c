#include "views/browser/outline.h"

#include "views/report/cells.h"

#define INDENT 2
#define GAP "  "
/* Keeps the unfolding of a deep recursion from exhausting the stack. */
#define DEEPEST_AT_ONCE 2048

typedef VECTOR(struct entry) entries;

static const struct call_node *node_of(const struct entry *entry)
{
	return &entry->tree->nodes.items[entry->node];
}

const struct place *entry_place(const struct entry *entry)
{
	return entry->tree && node_of(entry)->place ? node_of(entry)->place :
						      entry->row->site.place;
}

static void release(struct entry *first, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (first[i].tree && first[i].node == CALL_TREE_ROOT) {
			struct relatives *owned =
				container_of(first[i].tree, struct relatives, tree);

			call_tree_deinit(&owned->tree);
			trails_deinit(&owned->trails);
			free(owned);
		}
	}
}

static double share(const struct outline *outline, const struct entry *entry)
{
	u64 period =
		entry->tree ? node_of(entry)->all.period : row_weight(outline->report, entry->row);

	return percent_of(period,
			  report_totals(outline->report, outline->table->members.items).period);
}

static bool can_open(const struct outline *outline, const struct entry *entry)
{
	const struct report_layout *layout = outline->report->layout;

	if (entry->tree)
		return node_of(entry)->all.samples > node_of(entry)->own.samples;
	return entry->row->children.count ||
	       ((layout->children || layout->call_graphs) &&
		event_has_stacks(outline->table->members.items[0].event));
}

struct neighbours {
	struct trails callers, callees;
};

static void neighbours_deinit(struct neighbours *neighbours)
{
	trails_deinit(&neighbours->callers);
	trails_deinit(&neighbours->callees);
}

/* A recursion counts once: callers go from its innermost frame, and callees from its outermost. */
static struct error *add_trails(const struct report *report, const struct row *row, u32 number,
				struct neighbours *neighbours)
{
	const struct places *places = report->places;
	struct chain chain = places->chains.items[number];
	struct site site = { places, &places->profile->stacks.items[number], NULL };
	u32 innermost = chain.length, outermost = 0;

	site.place = &places->list.items[site.stack->leaf];

	bool is_leaf = row_matches(report, row, site);

	if (!chain.length || (!is_leaf && !report->layout->children))
		return NULL;
	for (u32 i = 0; i < chain.length; i++) {
		site.place = &places->list.items[places->links.items[chain.start + i]];
		if (row_matches(report, row, site)) {
			innermost = MIN(innermost, i);
			outermost = i;
		}
	}
	if (innermost == chain.length && !is_leaf)
		return NULL;
	if (innermost == chain.length)
		innermost = 0;
	TRY_ALLOC(vector_push(&neighbours->callers.list,
			      (struct trail){ number, chain.start + innermost + 1,
					      chain.length - innermost - 1, 0 }));
	if (report->layout->children && outermost)
		TRY_ALLOC(vector_push(
			&neighbours->callees.list,
			(struct trail){ number, chain.start + outermost - 1, outermost, 0 }));
	return NULL;
}

static struct error *find_neighbours(const struct outline *outline, const struct row *row,
				     struct neighbours *neighbours)
{
	const struct profile *profile = outline->report->places->profile;

	vector_for_each(stack, &profile->stacks) {
		if (stack->event == outline->table->members.items[0].event && !stack->excluded &&
		    report_covers(outline->report, stack))
			TRY(add_trails(outline->report, row, stack - profile->stacks.items,
				       neighbours));
	}
	return NULL;
}

/* The entries that come to stand under one that is opened. */
struct unfolding {
	const struct outline *outline;
	bool deeply;
	u32 first_depth;
	entries added;
};

static struct error *add_children(struct unfolding *unfolding, struct entry parent);

static struct error *add_entry(struct unfolding *unfolding, struct entry entry, bool opens)
{
	const struct outline *outline = unfolding->outline;

	opens |= unfolding->deeply &&
		 share(outline, &entry) >= outline->report->options->graph.threshold;
	entry.open = opens && can_open(outline, &entry) &&
		     entry.depth - unfolding->first_depth < DEEPEST_AT_ONCE;
	if (!vector_push(&unfolding->added, entry)) {
		release(&entry, 1);
		return error_no_memory();
	}
	return entry.open ? add_children(unfolding, entry) : NULL;
}

static struct entry entry_under(struct entry parent)
{
	return (struct entry){ parent.row,	 parent.tree,	    0,
			       parent.depth + 1, parent.indent + 1, false };
}

static struct error *add_calls(struct unfolding *unfolding, struct entry parent)
{
	TRY(call_tree_expand(parent.tree, parent.node, true));

	struct call_node node = *node_of(&parent);
	struct entry child = entry_under(parent);

	if (call_node_continues(&node) && parent.node != CALL_TREE_ROOT)
		child.indent--;
	for (u32 i = 0; i < node.child_count; i++) {
		child.node = node.first_child + i;
		TRY(add_entry(unfolding, child, call_node_continues(&node)));
	}
	return NULL;
}

/* Takes the list of trails over. */
static struct error *add_tree(struct unfolding *unfolding, struct entry row, struct trails *trails)
{
	struct run all = { 0, trails->list.count, 0 };
	struct entry root = entry_under(row);
	struct relatives *relatives;

	if (!all.end)
		return NULL;
	TRY_ALLOC(relatives = calloc(1, sizeof(*relatives)));
	relatives->trails = *trails;
	*trails = (struct trails){};
	root.tree = &relatives->tree;

	struct error *error = trails_arrange(&relatives->trails) ?:
				      call_tree_reset(root.tree, &relatives->trails, &all, 1);

	if (error)
		release(&root, 1);
	return error ?: add_entry(unfolding, root, true);
}

static struct error *add_children(struct unfolding *unfolding, struct entry parent)
{
	const struct outline *outline = unfolding->outline;
	CLEANUP(neighbours_deinit)
	struct neighbours neighbours = {
		.callers = { .places = outline->report->places },
		.callees = { .places = outline->report->places, .towards_leaf = true },
	};
	struct entry child = entry_under(parent);

	if (parent.tree)
		return add_calls(unfolding, parent);
	vector_for_each(row, &parent.row->children) {
		child.row = *row;
		if (row_reaches_limit(outline->report, outline->table, *row))
			TRY(add_entry(unfolding, child, false));
	}
	if (parent.row->children.count)
		return NULL;
	TRY(find_neighbours(outline, parent.row, &neighbours));
	TRY(add_tree(unfolding, parent, &neighbours.callers));
	return add_tree(unfolding, parent, &neighbours.callees);
}

struct error *outline_open(struct outline *outline, size_t index, bool deeply)
{
	struct entry entry = outline->entries.items[index];
	struct unfolding unfolding = { outline, deeply, entry.depth, {} };

	if (!can_open(outline, &entry))
		return NULL;
	outline_close(outline, index);

	struct error *error = add_children(&unfolding, entry);
	size_t count = unfolding.added.count;

	if (!error && !vector_reserve(&outline->entries, outline->entries.count + count))
		error = error_no_memory();
	if (error) {
		release(unfolding.added.items, count);
	} else if (count) {
		struct entry *after = &outline->entries.items[index + 1];

		memmove(after + count, after,
			(outline->entries.count - index - 1) * sizeof(*after));
		memcpy(after, unfolding.added.items, count * sizeof(*after));
		outline->entries.count += count;
		outline->entries.items[index].open = true;
	}
	vector_deinit(&unfolding.added);
	return error;
}

void outline_close(struct outline *outline, size_t index)
{
	struct entry *entry = &outline->entries.items[index];
	size_t after = outline->entries.count - index - 1, count = 0;

	while (count < after && entry[1 + count].depth > entry->depth)
		count++;
	release(entry + 1, count);
	memmove(entry + 1, entry + 1 + count, (after - count) * sizeof(*entry));
	outline->entries.count -= count;
	entry->open = false;
}

size_t outline_parent(const struct outline *outline, size_t index)
{
	u32 depth = outline->entries.items[index].depth;

	while (depth && outline->entries.items[index].depth >= depth)
		index--;
	return index;
}

void outline_deinit(struct outline *outline)
{
	release(outline->entries.items, outline->entries.count);
	vector_deinit(&outline->entries);
}

struct error *outline_reset(struct outline *outline, const struct report *report,
			    const struct report_table *table)
{
	outline_deinit(outline);
	outline->report = report;
	outline->table = table;
	vector_for_each(row, &table->rows) {
		if (row_reaches_limit(report, table, *row))
			TRY_ALLOC(vector_push(&outline->entries, (struct entry){ .row = *row }));
	}
	return NULL;
}

void outline_write_heading(const struct outline *outline, struct buffer *out)
{
	const struct columns *shown = &outline->report->layout->shown;
	bool hierarchy = outline->report->options->hierarchy;
	const char *key_gap = GAP;

	for (const struct column *column = shown->items; column < shown->items + shown->count;
	     column++) {
		if (column->hidden)
			continue;
		if (hierarchy && column->key) {
			buffer_printf(out, "%s%s", key_gap, column->header);
			key_gap = " / ";
		} else {
			buffer_string(out, GAP);
			write_heading(outline->report, outline->table, column, out);
		}
	}
}

static void write_row(const struct outline *outline, const struct row *row, struct page_line *line)
{
	const struct columns *shown = &outline->report->layout->shown;
	const char *gap = " ";

	for (const struct column *column = shown->items; column < shown->items + shown->count;
	     column++) {
		if (column->hidden || (column->key && column->level != row->level))
			continue;
		buffer_string(&line->text, gap);
		write_cell(outline->report, outline->table, column, row, false, &line->text);
		if (column->figure && !line->heat_end)
			line->heat_end = line->text.size;
		gap = GAP;
	}
}

static void write_call(const struct outline *outline, const struct entry *entry,
		       struct page_line *line)
{
	const struct place *place = node_of(entry)->place;

	if (!place) {
		buffer_string(&line->text,
			      entry->tree->trails->towards_leaf ? " callees" : " callers");
		return;
	}
	buffer_printf(&line->text, " %.2f%% ", line->percent);
	line->heat_end = line->text.size;
	place_label(place, &outline->report->options->graph, &line->text);
	if (place->object && place->object != entry->row->site.place->object)
		buffer_printf(&line->text, GAP "%s", place->object);
}

void outline_write(void *context, size_t index, struct page_line *line)
{
	const struct outline *outline = context;
	const struct entry *entry = &outline->entries.items[index];

	buffer_repeat(&line->text, ' ', entry->indent * INDENT);
	buffer_char(&line->text, !can_open(outline, entry) ? ' ' : entry->open ? '-' : '+');
	line->heat_start = line->text.size;
	line->percent = share(outline, entry);
	if (entry->tree)
		write_call(outline, entry, line);
	else
		write_row(outline, entry->row, line);
}
