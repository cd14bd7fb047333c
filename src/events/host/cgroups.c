#include "events/host/cgroups.h"

#include <regex.h>

#include "events/host/system_file.h"

struct cgroup_search {
	struct arena *arena;
	const char *root;
	regex_t pattern;
	cgroup_names *found;
	bool matched;
};

static struct error *add(cgroup_names *found, const char *name)
{
	vector_for_each(known, found) {
		if (strcmp(*known, name) == 0)
			return NULL;
	}
	TRY_ALLOC(vector_push(found, name));
	return NULL;
}

/* `path` is "" for the root. A cgroup's folder is never empty, and its files have no members. */
static struct error *search_below(struct cgroup_search *search, const char *path)
{
	const char *const *member = system_names(search->arena, "%s/%s", search->root, path);
	const char *name = *path ? path : "/";

	if (*member && regexec(&search->pattern, name, 0, NULL, 0) == 0) {
		search->matched = true;
		TRY(add(search->found, name));
	}
	for (; *member; member++) {
		const char *child =
			arena_format(search->arena, "%s%s%s", path, *path ? "/" : "", *member);

		TRY_ALLOC(child);
		TRY(search_below(search, child));
	}
	return NULL;
}

static struct error *add_matches(struct host *host, const char *pattern, cgroup_names *found)
{
	struct cgroup_search search = { &host->arena, host_find_cgroups(host), .found = found };

	if (!search.root)
		return error_create(ERROR_NOT_FOUND, "no cgroup file system is mounted");
	if (*system_names(&host->arena, "%s/%s", search.root, pattern))
		return add(found, pattern);
	if (regcomp(&search.pattern, pattern, REG_NOSUB))
		return error_create(ERROR_USAGE, "'%s' is not a regular expression", pattern);

	struct error *error = search_below(&search, "");

	regfree(&search.pattern);
	if (!error && !search.matched)
		return error_create(ERROR_NOT_FOUND, "no cgroup matches '%s'", pattern);
	return error;
}

struct error *cgroups_find(struct host *host, const char *list, cgroup_names *found)
{
	struct text rest = text_from_string(list), item;

	while (text_next_field(&rest, ',', &item)) {
		const char *pattern = arena_copy(&host->arena, item.at, text_length(item));

		TRY_ALLOC(pattern);
		TRY(add_matches(host, *pattern ? pattern : "/", found));
	}
	return found->count ? NULL : error_create(ERROR_USAGE, "the list of cgroups is empty");
}

static struct error *list_threads_below(struct arena *arena, const char *folder, number_set *tids)
{
	const char *list = system_text(arena, "%s/cgroup.threads", folder) ?:
				   system_text(arena, "%s/tasks", folder);

	if (!list)
		return NULL;
	for (char *end; *list; list = end + !!*end)
		TRY_ALLOC(number_set_add(tids, strtoul(list, &end, 10)));
	for (const char *const *name = system_names(arena, "%s", folder); *name; name++) {
		const char *child = arena_format(arena, "%s/%s", folder, *name);

		TRY_ALLOC(child);
		TRY(list_threads_below(arena, child, tids));
	}
	return NULL;
}

struct error *cgroup_list_threads(struct host *host, const char *name, number_set *tids)
{
	CLEANUP(arena_deinit) struct arena arena = {};
	const char *folder = arena_format(&arena, "%s/%s", host_find_cgroups(host) ?: "", name);

	TRY_ALLOC(folder);
	return list_threads_below(&arena, folder, tids);
}
