/* Which shares stand out, in printed annotations and in the browser. */
#pragma once

#define HOT_SHARE 5.0
#define WARM_SHARE 0.5

enum heat {
	HEAT_COLD,
	HEAT_WARM,
	HEAT_HOT,
};

static inline enum heat heat_of(double percent)
{
	return percent >= HOT_SHARE ? HEAT_HOT : percent > WARM_SHARE ? HEAT_WARM : HEAT_COLD;
}
