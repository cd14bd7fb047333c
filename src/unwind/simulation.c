#include "unwind/simulation.h"

#define INSTRUCTIONS_MAX 2048
#define PENDING_MAX 24
#define BRANCHES_MAX 256

void simulation_init(struct simulation *state, const struct target *target)
{
	*state = (struct simulation){ .target = target };
	for (u8 slot = 0; slot < SLOT_DWARF_COUNT; slot++)
		state->values[slot] = recipe_sum(slot, 0);
}

void simulation_forget(struct simulation *state, u8 slot)
{
	state->values[slot] = (struct recipe){ .kind = RECIPE_UNKNOWN };
}

static struct recipe plus(struct recipe value, s64 addend)
{
	if (value.kind == RECIPE_SUM)
		return recipe_sum(value.base, value.offset + addend);
	return addend ? (struct recipe){ .kind = RECIPE_UNKNOWN } : value;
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

void simulation_transfer(struct simulation *state, bool is_load, u8 slot, u8 base, s64 offset)
{
	struct recipe address = plus(state->values[base], offset);

	if (address.kind != RECIPE_SUM) {
		if (is_load)
			simulation_forget(state, slot);
		return;
	}

	size_t i = find_store(state, address);

	if (is_load) {
		state->values[slot] = i < state->store_count ?
					      state->stores[i].value :
					      recipe_saved(address.base, address.offset);
	} else if (i < SIMULATED_STORES_MAX) {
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
	const struct target *target = state->target;
	struct recipe sp = state->values[target->sp], new_sp = sp;
	s64 size = 0;

	for (; slots; slots &= slots - 1, size += target->word_size) {
		u8 slot = __builtin_ctz(slots);

		simulation_transfer(state, is_load, slot, target->sp, size);
		/* The rest are still found through the old stack pointer. */
		if (is_load && slot == target->sp) {
			new_sp = state->values[slot];
			state->values[slot] = sp;
		}
	}
	if (is_load)
		state->values[target->sp] = new_sp;
	return size;
}

void simulation_push(struct simulation *state, u32 slots)
{
	u8 sp = state->target->sp;

	simulation_add(state, sp, sp, -__builtin_popcount(slots) * state->target->word_size);
	transfer_many(state, false, slots);
}

void simulation_pop(struct simulation *state, u32 slots)
{
	u8 sp = state->target->sp;
	s64 size = transfer_many(state, true, slots);

	if (!(slots & BIT(sp)))
		simulation_add(state, sp, sp, size);
}

bool simulation_finish(const struct simulation *state, u8 slot, struct rule *rule)
{
	const struct target *target = state->target;
	struct recipe sp = state->values[target->sp], pc = state->values[slot];

	if (sp.kind == RECIPE_UNKNOWN || pc.kind == RECIPE_UNKNOWN)
		return false;
	rule->kind = RULE_INFERRED;
	rule->cfa = sp;
	rule->pc = pc;
	for (u8 other = 0; other < SLOT_DWARF_COUNT; other++) {
		if (other != target->sp && other != target->pc)
			rule_set(rule, other,
				 other == slot ? (struct recipe){} : state->values[other]);
	}
	return true;
}

struct search {
	const struct site *site;
	const struct instruction_set *set;
	size_t budget;
	size_t taken_count, pending_count;
	s64 taken[BRANCHES_MAX]; /* the targets of branches, so that no loop is run twice */
	struct simulation pending[PENDING_MAX];
};

static bool is_new_target(struct search *search, s64 position)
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

static void postpone(struct search *search, const struct simulation *state, s64 position)
{
	if (search->pending_count == PENDING_MAX || !is_new_target(search, position))
		return;
	search->pending[search->pending_count] = *state;
	search->pending[search->pending_count++].position = position;
}

static bool follow_path(struct search *search, struct simulation *state, struct rule *rule)
{
	const struct instruction_set *set = search->set;

	for (; search->budget; search->budget--) {
		s64 position = state->position;
		struct flow flow = set->execute(search->site, state);

		switch (flow.kind) {
		case FLOW_NEXT:
			break;
		case FLOW_BRANCH:
			postpone(search, state, position + flow.distance);
			break;
		case FLOW_JUMP:
			state->position = position + flow.distance;
			if (!is_new_target(search, state->position))
				return false;
			break;
		case FLOW_CALL:
			/* If the call never returns, this spoils whatever function follows it. */
			simulation_forget(state, state->target->link);
			if (set->finish_at_call && set->finish_at_call(search->site, state, rule))
				return true;
			break;
		case FLOW_RETURN:
			return simulation_finish(state, flow.slot, rule);
		case FLOW_LOST:
			return false;
		}
	}
	return false;
}

bool simulate_return(const struct site *site, const struct instruction_set *set, struct rule *rule)
{
	struct search search = { .site = site, .set = set, .budget = INSTRUCTIONS_MAX };
	struct simulation state;

	simulation_init(&state, site->target);
	if (site->is_return)
		simulation_forget(&state, site->target->link);
	while (!follow_path(&search, &state, rule)) {
		if (!search.pending_count)
			return false;
		state = search.pending[--search.pending_count];
	}
	return true;
}
