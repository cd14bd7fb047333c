#include "views/browser/outline.h"

#include "views/report/cells.h"

#define INDENT 2
#define GAP "  "
/* Keeps the unfolding of a deep recursion from exhausting the stack. */
#define DEEPEST_AT_ONCE 2048

typedef VECTOR(struct outline_entry) entries;

static const struct call_node *node_of(const struct outline_entry *entry)
{
	return &entry->tree->nodes.items[entry->node];
}

const struct report_frame *entry_frame(const struct outline_entry *entry)
{
	return entry->tree && node_of(entry)->frame ? node_of(entry)->frame :
						      entry->row->occurrence.frame;
}

static void release(struct outline_entry *first, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (first[i].tree && first[i].node == CALL_TREE_ROOT) {
			struct relatives *owned =
				container_of(first[i].tree, struct relatives, tree);

			call_tree_deinit(&owned->tree);
			paths_deinit(&owned->paths);
			free(owned);
		}
	}
}

static double share(const struct outline *outline, const struct outline_entry *entry)
{
	u64 period =
		entry->tree ? node_of(entry)->all.period : row_weight(outline->report, entry->row);

	return percent_of(period,
			  report_totals(outline->report, outline->table->members.items).period);
}

static bool can_open(const struct outline *outline, const struct outline_entry *entry)
{
	const struct report_layout *layout = outline->report->layout;

	if (entry->tree)
		return node_of(entry)->all.samples > node_of(entry)->own.samples;
	return entry->row->children.count || ((layout->children || layout->call_graphs) &&
					      outline->table->members.items[0].event->has_stacks);
}

struct neighbours {
	struct paths callers, callees;
};

static void neighbours_deinit(struct neighbours *neighbours)
{
	paths_deinit(&neighbours->callers);
	paths_deinit(&neighbours->callees);
}

/* A recursion counts once: callers go from its innermost frame, and callees from its outermost. */
static struct error *add_paths(const struct report *report, const struct row *row, u32 stack,
			       struct neighbours *neighbours)
{
	const struct report_frames *frames = report->frames;
	const struct profile *profile = frames->profile;
	struct occurrence occurrence = { frames, stack,
					 sampled_frame(frames, profile->stacks.leaf[stack]) };
	bool is_leaf = row_matches(report, row, occurrence);
	u32 innermost = PROFILE_NONE, outermost = 0, length = 0;

	if (!stack_labels(profile, stack)->has_call_chain ||
	    (!is_leaf && !report->layout->children))
		return NULL;
	for (struct stack_walk walk = stack_walk(profile, stack, false); stack_walk_next(&walk);) {
		if (frames->calls.items[walk.frame] == PROFILE_NONE)
			continue;
		occurrence.frame = &frames->list.items[walk.frame];
		if (row_matches(report, row, occurrence)) {
			innermost = MIN(innermost, length);
			outermost = length;
		}
		length++;
	}
	if (!length || (innermost == PROFILE_NONE && !is_leaf))
		return NULL;
	if (innermost == PROFILE_NONE)
		innermost = 0;
	TRY_ALLOC(vector_push(&neighbours->callers.list,
			      (struct path){ .stack = stack, .skipped = innermost + 1 }));
	if (report->layout->children && outermost)
		TRY_ALLOC(vector_push(
			&neighbours->callees.list,
			(struct path){ .stack = stack, .skipped = length - outermost }));
	return NULL;
}

static struct error *find_neighbours(const struct outline *outline, const struct row *row,
				     struct neighbours *neighbours)
{
	const struct report *report = outline->report;
	struct paths empty = { .profile = report->frames->profile,
			       .keys = report->frames->calls.items,
			       .jobs = report->jobs };

	neighbours->callers = neighbours->callees = empty;
	neighbours->callees.from_root = true;
	for (u32 stack = 0; stack < empty.profile->stacks.count; stack++) {
		if (report_counts(report, outline->table->members.items, stack))
			TRY(add_paths(report, row, stack, neighbours));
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

static struct error *add_children(struct unfolding *unfolding, struct outline_entry parent);

static struct error *add_entry(struct unfolding *unfolding, struct outline_entry entry, bool opens)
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

static struct outline_entry entry_under(struct outline_entry parent)
{
	return (struct outline_entry){ parent.row,	 parent.tree,	    0,
				       parent.depth + 1, parent.indent + 1, false };
}

static struct error *add_calls(struct unfolding *unfolding, struct outline_entry parent)
{
	TRY(call_tree_expand(parent.tree, parent.node, true, 0));

	struct call_node node = *node_of(&parent);
	struct outline_entry child = entry_under(parent);

	if (call_node_continues(&node) && parent.node != CALL_TREE_ROOT)
		child.indent--;
	for (u32 i = 0; i < node.child_count; i++) {
		child.node = node.first_child + i;
		TRY(add_entry(unfolding, child, call_node_continues(&node)));
	}
	return NULL;
}

static struct error *start_tree(struct relatives *relatives, const struct report_frames *frames)
{
	struct path_range all = { 0, relatives->paths.list.count, 0 };

	TRY(paths_expand(&relatives->paths));
	TRY(paths_sort(&relatives->paths, PATHS_ENDED_FIRST));
	TRY(paths_sum(&relatives->paths));
	return call_tree_reset(&relatives->tree, frames, &relatives->paths, &all, 1);
}

/* Takes the list of paths over. */
static struct error *add_tree(struct unfolding *unfolding, struct outline_entry row,
			      struct paths *paths)
{
	struct outline_entry root = entry_under(row);
	struct relatives *relatives;

	if (!paths->list.count)
		return NULL;
	TRY_ALLOC(relatives = calloc(1, sizeof(*relatives)));
	relatives->paths = *paths;
	*paths = (struct paths){};
	root.tree = &relatives->tree;

	struct error *error = start_tree(relatives, unfolding->outline->report->frames);

	if (error)
		release(&root, 1);
	return error ?: add_entry(unfolding, root, true);
}

static struct error *add_children(struct unfolding *unfolding, struct outline_entry parent)
{
	const struct outline *outline = unfolding->outline;
	CLEANUP(neighbours_deinit) struct neighbours neighbours = {};
	struct outline_entry child = entry_under(parent);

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
	struct outline_entry entry = outline->entries.items[index];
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
		struct outline_entry *after = &outline->entries.items[index + 1];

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
	struct outline_entry *entry = &outline->entries.items[index];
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
			TRY_ALLOC(vector_push(&outline->entries,
					      (struct outline_entry){ .row = *row }));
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

static void write_call(const struct outline *outline, const struct outline_entry *entry,
		       struct page_line *line)
{
	const struct report_frame *frame = node_of(entry)->frame;

	if (!frame) {
		buffer_string(&line->text, entry->tree->paths->from_root ? " callees" : " callers");
		return;
	}
	buffer_printf(&line->text, " %.2f%% ", line->percent);
	line->heat_end = line->text.size;
	call_tree_write_label(entry->tree, node_of(entry), &outline->report->options->graph,
			      &line->text);
	if (frame->object && frame->object != entry->row->occurrence.frame->object)
		buffer_printf(&line->text, GAP "%s", frame->object);
}

void outline_write(void *context, size_t index, struct page_line *line)
{
	const struct outline *outline = context;
	const struct outline_entry *entry = &outline->entries.items[index];

	buffer_repeat(&line->text, ' ', entry->indent * INDENT);
	buffer_char(&line->text, !can_open(outline, entry) ? ' ' : entry->open ? '-' : '+');
	line->heat_start = line->text.size;
	line->percent = share(outline, entry);
	if (entry->tree)
		write_call(outline, entry, line);
	else
		write_row(outline, entry->row, line);
}
