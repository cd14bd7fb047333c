#include "unwind/simulation.h"

#include "unwind/cfi.h"

#define INSTRUCTIONS_MAX 2048
#define PENDING_MAX 24
#define BRANCHES_MAX 256

static const struct recipe unknown = { .kind = RECIPE_UNKNOWN };

void simulation_init(struct simulation *state, const struct unwind_arch *arch)
{
	*state = (struct simulation){ .arch = arch };
	for (unsigned int slot = 0; slot < SLOT_DWARF_COUNT; slot++)
		state->values[slot] = recipe_sum(slot, 0);
}

void simulation_forget(struct simulation *state, u8 slot)
{
	state->values[slot] = unknown;
}

static struct recipe plus(struct recipe value, s64 addend)
{
	if (value.kind == RECIPE_SUM)
		return recipe_sum(value.base, (u64)value.offset + addend);
	return addend ? unknown : value;
}

void simulation_add(struct simulation *state, u8 slot, u8 source, s64 addend)
{
	state->values[slot] = plus(state->values[source], addend);
}

static size_t find_store(const struct simulation *state, struct recipe address)
{
	size_t i = 0;

	while (i < state->store_count && (state->stores[i].address.base != address.base ||
					  state->stores[i].address.offset != address.offset))
		i++;
	return i;
}

static struct recipe load(const struct simulation *state, struct recipe address)
{
	if (address.kind != RECIPE_SUM)
		return unknown;

	size_t i = find_store(state, address);

	return i < state->store_count ? state->stores[i].value :
					recipe_saved(address.base, address.offset);
}

void simulation_transfer(struct simulation *state, bool is_load, u8 slot, u8 base, s64 offset)
{
	struct recipe address = plus(state->values[base], offset);

	if (is_load)
		state->values[slot] = load(state, address);
	if (is_load || address.kind != RECIPE_SUM)
		return;

	size_t i = find_store(state, address);

	if (i < SIMULATED_STORES_MAX) {
		state->stores[i].address = address;
		state->stores[i].value = state->values[slot];
		state->store_count = MAX(state->store_count, i + 1);
	} else {
		/* A later load would be wrong, so this path must lead nowhere. */
		memset(state->values, 0, sizeof(state->values));
	}
}

static s64 transfer_many(struct simulation *state, bool is_load, u32 slots)
{
	const struct unwind_arch *arch = state->arch;
	struct recipe sp = state->values[arch->sp], new_sp = sp;
	s64 size = 0;

	for (; slots; slots &= slots - 1, size += arch->word_size) {
		u8 slot = __builtin_ctz(slots);

		simulation_transfer(state, is_load, slot, arch->sp, size);
		/* The rest are still found through the old stack pointer. */
		if (is_load && slot == arch->sp) {
			new_sp = state->values[slot];
			state->values[slot] = sp;
		}
	}
	if (is_load)
		state->values[arch->sp] = new_sp;
	return size;
}

void simulation_push(struct simulation *state, u32 slots)
{
	u8 sp = state->arch->sp;

	simulation_add(state, sp, sp, -__builtin_popcount(slots) * state->arch->word_size);
	transfer_many(state, false, slots);
}

void simulation_pop(struct simulation *state, u32 slots)
{
	u8 sp = state->arch->sp;
	s64 size = transfer_many(state, true, slots);

	if (!(slots & BIT(sp)))
		simulation_add(state, sp, sp, size);
}

bool simulation_finish(const struct simulation *state, u8 slot, struct rule *rule)
{
	const struct unwind_arch *arch = state->arch;
	struct recipe sp = state->values[arch->sp], pc = state->values[slot];

	if (sp.kind == RECIPE_UNKNOWN || pc.kind == RECIPE_UNKNOWN)
		return false;
	rule->kind = RULE_INFERRED;
	rule->cfa = sp;
	rule->pc = pc;
	for (unsigned int other = 0; other < SLOT_DWARF_COUNT; other++) {
		if (other != arch->sp && other != arch->pc)
			rule_set(rule, other,
				 other == slot ? (struct recipe){} : state->values[other]);
	}
	return true;
}

static bool is_same_sum(struct recipe a, struct recipe b)
{
	return a.kind == RECIPE_SUM && b.kind == RECIPE_SUM && a.base == b.base &&
	       a.offset == b.offset;
}

/* Returns through a slot, or with SLOT_NONE through the word on top of the stack. */
static bool finish_return(struct simulation *state, u8 slot, struct rule *rule)
{
	const u8 scratch = 0;

	if (slot != SLOT_NONE)
		return simulation_finish(state, slot, rule);
	/* This is what running on from a call that never returns, into the next function, gives. */
	if (is_same_sum(state->values[state->arch->sp], state->sp_at_call))
		return false;
	simulation_pop(state, BIT(scratch));
	return simulation_finish(state, scratch, rule);
}

/* The values are in terms of those at the function's entry, so this inverts them. */
static bool finish_from_entry(const struct simulation *state, struct rule *rule)
{
	const struct unwind_arch *arch = state->arch;
	struct recipe sp = state->values[arch->sp];
	u8 base = sp.kind == RECIPE_SUM ? arch->sp : arch->fp;
	struct recipe below_entry = state->values[base];

	if (below_entry.kind != RECIPE_SUM || below_entry.base != arch->sp ||
	    below_entry.offset > 0)
		return false;
	make_entry_rule(arch, rule);
	rule->cfa = recipe_sum(base, arch->word_size - below_entry.offset);
	for (unsigned int slot = 0; slot < SLOT_DWARF_COUNT; slot++) {
		struct recipe found = recipe_is_register(state->values[slot], slot) ?
					      state->values[slot] :
					      unknown;

		for (size_t i = state->store_count; i--;) {
			struct recipe address = state->stores[i].address;

			if (recipe_is_register(state->stores[i].value, slot) &&
			    address.base == arch->sp)
				found = recipe_saved(SLOT_CFA, address.offset - arch->word_size);
		}
		if (slot != arch->sp && slot != arch->pc)
			rule_set(rule, slot, found);
	}
	return true;
}

struct code_search {
	const struct code_address *here;
	const struct instruction_set *set;
	bool from_entry; /* the goal is the address itself, and not a return */
	size_t budget;
	size_t taken_count, pending_count;
	s64 taken[BRANCHES_MAX]; /* where branches led, so that no loop is run twice */
	struct simulation pending[PENDING_MAX];
	/* The last resort: a switch or a loop, which are most likely in the function's body. */
	bool has_body;
	struct simulation body;
};

static bool is_new_destination(struct code_search *search, s64 position)
{
	for (size_t i = 0; i < search->taken_count; i++) {
		if (search->taken[i] == position)
			return false;
	}
	if (search->taken_count == BRANCHES_MAX)
		return false;
	search->taken[search->taken_count++] = position;
	return true;
}

static void postpone(struct code_search *search, const struct simulation *state, s64 position)
{
	if (search->pending_count == PENDING_MAX || !is_new_destination(search, position))
		return;
	search->pending[search->pending_count] = *state;
	search->pending[search->pending_count++].position = position;
}

static void note_body(struct code_search *search, const struct simulation *state)
{
	if (!search->has_body)
		search->body = *state;
	search->has_body = true;
}

/* A jump that follows an epilogue is a tail call, wherever it leads. */
static bool has_left_frame(const struct simulation *state)
{
	const struct unwind_arch *arch = state->arch;
	struct recipe sp = state->values[arch->sp];

	return sp.kind == RECIPE_SUM && sp.base == arch->sp && sp.offset > 0;
}

static bool is_in_plt(const struct code_address *here, s64 position)
{
	struct code_address there = *here;

	there.address += position;
	return code_plt(&there);
}

/* What a recipe gives in a simulated state. */
static struct recipe resolve(const struct simulation *state, struct recipe cfa,
			     struct recipe recipe)
{
	if (recipe.kind != RECIPE_SUM && recipe.kind != RECIPE_SAVED)
		return unknown;
	if (recipe.base >= SLOT_DWARF_COUNT && recipe.base != SLOT_CFA)
		return unknown;

	struct recipe sum =
		plus(recipe.base == SLOT_CFA ? cfa : state->values[recipe.base], recipe.offset);

	return recipe.kind == RECIPE_SUM ? sum : load(state, sum);
}

static bool finish_by_fde(const struct code_address *here, const struct simulation *state,
			  struct rule *rule)
{
	const struct unwind_arch *arch = here->arch;
	u64 address = here->address + state->position - 1;
	struct simulation unwound = *state;
	struct rule there = {};

	if (address < here->fde->start || address >= here->fde->end)
		return false;
	cfi_compile(arch, here->fde, address, &there);
	if (there.kind != RULE_TABLE)
		return false;

	struct recipe cfa = resolve(state, unknown, there.cfa);

	unwound.values[arch->sp] = cfa;
	for (size_t i = 0; i < there.count; i++) {
		if (there.changed[i].slot < SLOT_DWARF_COUNT)
			unwound.values[there.changed[i].slot] =
				resolve(state, cfa, there.changed[i]);
	}
	unwound.values[arch->link] = resolve(state, cfa, there.pc);
	return simulation_finish(&unwound, arch->link, rule);
}

static bool finish_in_body(const struct code_search *search, const struct simulation *state,
			   struct rule *rule)
{
	if (search->here->fde)
		return finish_by_fde(search->here, state, rule);
	return search->set->finish_in_body &&
	       search->set->finish_in_body(search->here, state, rule);
}

/* False if the path that has just come back from a call has left its function by that. */
static bool pass_call(const struct code_address *here, struct simulation *state)
{
	const struct unwind_arch *arch = state->arch;

	/* If the call never returns, this spoils whatever function follows it. */
	if (arch->link != SLOT_NONE) {
		simulation_forget(state, arch->link);
		return true;
	}

	struct code_address there = *here;
	u64 distance;

	there.offset += state->position;
	there.is_return = false;
	if (code_function(&there, &distance))
		return distance != 0;
	if (state->sp_at_call.kind == RECIPE_UNKNOWN)
		state->sp_at_call = state->values[arch->sp];
	/* What follows a named function without a name of its own is padding. */
	there.is_return = true;
	return !code_function(&there, &distance);
}

/* For a successor that leaves the function. */
static bool leave_through(const struct code_search *search, struct simulation *state, u8 slot,
			  struct rule *rule)
{
	return !search->from_entry && finish_return(state, slot, rule);
}

static bool follow_path(struct code_search *search, struct simulation *state, struct rule *rule)
{
	u8 link = state->arch->link;

	for (; search->budget; search->budget--) {
		s64 position = state->position;

		if (search->from_entry && position == 0)
			return finish_from_entry(state, rule);

		struct successor successor = search->set->execute(search->here, state);

		switch (successor.kind) {
		case SUCCESSOR_NEXT:
			break;
		case SUCCESSOR_BRANCH:
			postpone(search, state, position + successor.distance);
			break;
		case SUCCESSOR_JUMP:
			state->position = position + successor.distance;
			if (is_in_plt(search->here, state->position))
				return leave_through(search, state, link, rule);
			if (is_new_destination(search, state->position))
				break;
			FALLTHROUGH;
		case SUCCESSOR_SWITCH:
			state->position = position + 1;
			note_body(search, state);
			return false;
		case SUCCESSOR_INDIRECT:
			return has_left_frame(state) && leave_through(search, state, link, rule);
		case SUCCESSOR_CALL:
			if (!pass_call(search->here, state))
				return search->from_entry && state->position == 0 &&
				       finish_from_entry(state, rule);
			if (finish_in_body(search, state, rule))
				return true;
			break;
		case SUCCESSOR_RETURN:
			return leave_through(search, state, successor.slot, rule);
		case SUCCESSOR_LOST:
			return false;
		}
	}
	return false;
}

static bool follow_paths(struct code_search *search, struct simulation *state, struct rule *rule)
{
	while (!follow_path(search, state, rule)) {
		if (!search->pending_count)
			return search->has_body && finish_in_body(search, &search->body, rule);
		*state = search->pending[--search->pending_count];
	}
	return true;
}

/* Most of a search is rarely used, so it is not zeroed. */
static void search_init(struct code_search *search, const struct code_address *here,
			const struct instruction_set *set, bool from_entry)
{
	search->here = here;
	search->set = set;
	search->from_entry = from_entry;
	search->budget = INSTRUCTIONS_MAX;
	search->taken_count = search->pending_count = 0;
	search->has_body = false;
}

bool simulate_return(const struct code_address *here, const struct instruction_set *set,
		     struct rule *rule)
{
	struct code_search search;
	struct simulation state;

	search_init(&search, here, set, false);
	simulation_init(&state, here->arch);
	if (here->is_return && !pass_call(here, &state))
		return false;
	return follow_paths(&search, &state, rule);
}

bool simulate_from_entry(const struct code_address *here, const struct instruction_set *set,
			 struct rule *rule)
{
	struct code_search search;
	struct simulation state;
	u64 distance;

	if (!code_function(here, &distance))
		return false;
	search_init(&search, here, set, true);
	simulation_init(&state, here->arch);
	state.position = -(s64)distance;
	return follow_paths(&search, &state, rule);
}
