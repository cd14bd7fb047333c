#include "views/report/branch_notes.h"

#include "profile/branch_history.h"
#include "profile/details.h"
#include "views/script/branches.h"
#include "views/units.h"

/* The kinds below these are the other types of branch. */
enum {
	KIND_FORWARD = BRANCH_TYPE_COUNT,
	KIND_BACKWARD,
	KIND_CROSSING_4K,
	KIND_CROSSING_2M,
};

/* A path may lack the first frames of its stack but never the last, so this counts from there. */
bool branch_places_find(branch_places *places, const struct paths *paths, const struct path *path)
{
	const u32 *locations = stack_locations(paths->profile, path->stack);
	struct stack_walk walk = stack_walk(paths->profile, path->stack, !paths->from_root);

	if (!vector_extend(places, (size_t)path->start + path->length))
		return false;
	for (u32 left = path->length; left && stack_walk_next(&walk);) {
		if (paths->keys[walk.frame] != PROFILE_NONE)
			places->items[path->start + --left] =
				(walk.from_root ? walk.end : walk.innermost - 1) - locations;
	}
	return true;
}

static void add_arrival(struct branch_notes *notes, const struct profile_branch *branch,
			u64 samples)
{
	notes->arrivals += samples;
	notes->predicted += branch->mispredicted ? 0 : samples;
	notes->aborted += branch->aborted ? samples : 0;
	if (branch->type == BRANCH_TYPE_CONDITIONAL)
		notes->kinds |= BIT(branch->forward ? KIND_FORWARD : KIND_BACKWARD);
	else if (branch->type == BRANCH_TYPE_EXTENDED)
		notes->new_types |= BIT(branch->new_type % BRANCH_TYPE_COUNT);
	else if (branch->type)
		notes->kinds |= BIT(branch->type % BRANCH_TYPE_COUNT);
	if (branch->crosses_4k)
		notes->kinds |= BIT(branch->crosses_2m ? KIND_CROSSING_2M : KIND_CROSSING_4K);
}

static void add_departure(struct branch_notes *notes, const struct branch_step *step, u64 samples)
{
	notes->departures += samples;
	notes->cycles += step->branch.cycles * samples;
	notes->loops += step->turns ? samples : 0;
	notes->turns += step->turns * samples;
	notes->loop_cycles += step->loop_cycles * samples;
}

void branch_notes_add(struct branch_notes *notes, const struct paths *paths,
		      const struct path *path, u32 location)
{
	const struct branch_history *history =
		stack_labels(paths->profile, path->stack)->details->history;
	u32 leaf = *stack_locations(paths->profile, path->stack);
	u64 samples = stack_value(paths->profile, path->stack, PROFILE_SAMPLES);

	if (location && paths->profile->locations.items[leaf].is_state)
		location--;
	if (!location)
		return;
	if (location > 2 * history->count)
		notes->callers += samples;
	else if (location % 2)
		add_arrival(notes, &history->steps[location / 2].branch, samples);
	else
		add_departure(notes, &history->steps[location / 2 - 1], samples);
}

struct list {
	struct buffer *out;
	bool has_begun;
};

static struct buffer *next_item(struct list *list)
{
	buffer_string(list->out, list->has_begun ? " " : " (");
	list->has_begun = true;
	return list->out;
}

static void write_if(struct list *list, bool holds, const char *word)
{
	if (holds)
		buffer_string(next_item(list), word);
}

static void write_arrivals(const struct branch_notes *notes, enum arch arch, struct list *list)
{
	write_if(list, notes->kinds & BIT(KIND_FORWARD), "COND_FWD");
	write_if(list, notes->kinds & BIT(KIND_BACKWARD), "COND_BWD");
	for (u8 type = 0; type < BRANCH_TYPE_COUNT; type++)
		write_if(list, notes->kinds & BIT(type),
			 branch_type_name(&(struct branch){ .type = type }, arch));
	for (u8 type = 0; type < BRANCH_TYPE_COUNT; type++) {
		struct branch extended = { .type = BRANCH_TYPE_EXTENDED, .new_type = type };

		write_if(list, notes->new_types & BIT(type), branch_type_name(&extended, arch));
	}
	write_if(list, notes->kinds & BIT(KIND_CROSSING_4K), "CROSS_4K");
	write_if(list, notes->kinds & BIT(KIND_CROSSING_2M), "CROSS_2M");
	if (notes->predicted < notes->arrivals)
		buffer_printf(next_item(list), "predicted:%.1f%%",
			      percent_of(notes->predicted, notes->arrivals));
	if (notes->aborted)
		buffer_printf(next_item(list), "abort:%.1f%%",
			      percent_of(notes->aborted, notes->arrivals));
}

void branch_notes_write(const struct branch_notes *notes, enum arch arch, struct buffer *out)
{
	struct list list = { out };

	write_arrivals(notes, arch, &list);
	if (notes->departures && notes->cycles >= notes->departures)
		buffer_printf(next_item(&list), "cycles:%" PRIu64,
			      notes->cycles / notes->departures);
	if (notes->loops)
		buffer_printf(next_item(&list), "iter:%" PRIu64, notes->turns / notes->loops);
	if (notes->loop_cycles)
		buffer_printf(next_item(&list), "avg_cycles:%" PRIu64,
			      notes->loop_cycles / notes->turns);
	write_if(&list, notes->callers, "calltrace");
	buffer_string(out, list.has_begun ? ")" : "");
}
