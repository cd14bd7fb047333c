/*
 * Runs a function forwards on symbolic values, from an address to its return. What the registers
 * then hold, in terms of what they hold at the address, is a rule. Only stack handling is modelled,
 * and the calling convention is trusted for the rest.
 */
#pragma once

#include "base/bit_field.h"
#include "unwind/code.h"

#define SIMULATED_STORES_MAX 24

struct simulation {
	const struct unwind_arch *arch;
	s64 position; /* of the next instruction, from the address */
	struct recipe values[SLOT_DWARF_COUNT];
	struct recipe sp_at_call; /* at the first call that may never have returned */
	size_t store_count;
	struct {
		struct recipe address, value;
	} stores[SIMULATED_STORES_MAX];
};

void simulation_init(struct simulation *state, const struct unwind_arch *arch);

void simulation_forget(struct simulation *state, u8 slot);
void simulation_add(struct simulation *state, u8 slot, u8 source, s64 addend);
/* Loads or stores `slot` at `base` + `offset`. */
void simulation_transfer(struct simulation *state, bool is_load, u8 slot, u8 base, s64 offset);
/* The lowest register goes at the lowest address. */
void simulation_push(struct simulation *state, u32 slots);
void simulation_pop(struct simulation *state, u32 slots);

/* Fills in the rule for a return through `slot`. False if a value that it needs is unknown. */
bool simulation_finish(const struct simulation *state, u8 slot, struct rule *rule);

/* Where an instruction leads. */
struct successor {
	enum {
		SUCCESSOR_NEXT,
		SUCCESSOR_JUMP,
		SUCCESSOR_BRANCH, /* conditional */
		SUCCESSOR_CALL,
		SUCCESSOR_RETURN,
		SUCCESSOR_INDIRECT, /* a jump through a register: a tail call, or a switch */
		SUCCESSOR_SWITCH,
		SUCCESSOR_LOST,
	} kind;
	s64 distance; /* of a jump or branch, from the instruction */
	u8 slot;      /* that a return goes through; SLOT_NONE if it pops its address */
};

struct instruction_set {
	/* Executes the instruction at state->position, and moves past it. */
	struct successor (*execute)(const struct code_address *here, struct simulation *state);
	/* Finishes in the body of a function, where tables say what the rest does. May be NULL. */
	bool (*finish_in_body)(const struct code_address *here, const struct simulation *state,
			       struct rule *rule);
};

/* Searches for a path to a return. False, with the rule untouched, if none is found. */
bool simulate_return(const struct code_address *here, const struct instruction_set *set,
		     struct rule *rule);

/*
 * For a function that never returns, where calls push their return address: searches for a path
 * from its first instruction instead. That takes a symbol.
 */
bool simulate_from_entry(const struct code_address *here, const struct instruction_set *set,
			 struct rule *rule);
