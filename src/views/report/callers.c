#include "views/report/callers.h"

#include <regex.h>

#define LONGEST_COMPLAINT 128
#define USUAL_PARENT "^sys_|^do_page_fault"

static struct error *compile(regex_t *expression, const char *pattern)
{
	char complaint[LONGEST_COMPLAINT];
	int code = regcomp(expression, pattern, REG_EXTENDED | REG_NOSUB);

	if (!code)
		return NULL;
	if (code == REG_ESPACE)
		return error_no_memory();
	regerror(code, expression, complaint, sizeof(complaint));
	return error_create(ERROR_USAGE, "'%s' is no regular expression: %s", pattern, complaint);
}

struct error *pattern_check(const char *pattern)
{
	regex_t expression;

	TRY(compile(&expression, pattern));
	regfree(&expression);
	return NULL;
}

/* Gives, by location, the name of its function if that matches. The caller frees the array. */
static struct error *match_locations(const struct profile *profile, const char *pattern,
				     const char ***names)
{
	regex_t expression;

	TRY_ALLOC(*names = calloc(profile->locations.count + 1, sizeof(**names)));
	TRY(compile(&expression, pattern));
	for (size_t i = 0; i < profile->locations.count; i++) {
		const struct profile_function *function =
			frame_function(profile, location_outer_frame(&profile->locations.items[i]));

		if (function->kind != FUNCTION_UNKNOWN &&
		    regexec(&expression, function->name, 0, NULL, 0) == 0)
			(*names)[i] = function->name;
	}
	regfree(&expression);
	return NULL;
}

struct error *callees_drop(struct profile *profile, const char *pattern)
{
	struct profile_stacks *stacks = &profile->stacks;
	AUTO_FREE const char **matches = NULL;
	u64 kept = 0;

	TRY(match_locations(profile, pattern, &matches));
	for (size_t stack = 0; stack < stacks->count; stack++) {
		u64 first = stacks->starts[stack], end = stacks->starts[stack + 1];

		for (u64 at = first; at < end; at++) {
			if (matches[stacks->locations[at]]) {
				stacks->leaf[stack] = stacks->locations[at];
				first = at;
			}
		}
		stacks->starts[stack] = kept;
		while (first < end)
			stacks->locations[kept++] = stacks->locations[first++];
	}
	stacks->starts[stacks->count] = kept;
	return NULL;
}

struct error *parents_find(struct report_frames *frames, const char *pattern, bool callers_first)
{
	const struct profile *profile = frames->profile;
	AUTO_FREE const char **matches = NULL;

	TRY(match_locations(profile, pattern ?: USUAL_PARENT, &matches));
	TRY_ALLOC(vector_extend(&frames->parents, profile->stacks.count));
	for (u32 stack = 0; stack < profile->stacks.count; stack++) {
		const u32 *locations = stack_locations(profile, stack);
		const char **parent = &frames->parents.items[stack];
		u32 depth = stack_depth(profile, stack);

		for (u32 i = 0; i < depth && !*parent; i++)
			*parent = matches[locations[callers_first ? depth - 1 - i : i]];
	}
	return NULL;
}
