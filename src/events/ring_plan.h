/* Gives an open selection its rings, as large as is useful and as the budget allows. */
#pragma once

#include "events/doorbell.h"
#include "events/sampler.h"

/*
 * May open the selection anew, with smaller copies of the stack if their size was left to us, and
 * drops the doorbell if that makes room.
 */
MUST_CHECK struct error *ring_plan_map(struct rings *rings, struct selection *selection,
				       const struct target *target, struct doorbell *doorbell,
				       const struct sampler_options *options);
