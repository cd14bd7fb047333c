#include "events/host/pmu.h"

#include <strings.h>

#include "events/host/system_file.h"

struct error *pmu_init(struct pmu *pmu, const char *folder, const char *name,
		       const number_set *online_cpus, struct arena *arena)
{
	pmu->name = name;
	TRY_ALLOC(pmu->path = arena_format(arena, "%s/%s", folder, name));
	pmu->type = system_number(UINT32_MAX, "%s/type", pmu->path);

	const char *cores = system_text(arena, "%s/cpus", pmu->path);
	const char *delegates = system_text(arena, "%s/cpumask", pmu->path);

	pmu->is_core = cores || strcmp(name, "cpu") == 0 || strcmp(name, "cpum_cf") == 0;
	/* Arm's SPE has a cpumask too, but it lists the CPUs that can trace. */
	pmu->is_uncore = delegates && !pmu->is_core && !starts_with(name, "arm_spe");
	error_destroy(number_set_parse(&pmu->cpus, cores ?: delegates ?: ""));
	pmu->is_offline = cores || delegates;
	vector_for_each(cpu, &pmu->cpus)
		pmu->is_offline &= !number_set_has(online_cpus, *cpu);
	pmu->has_top_down = pmu->is_core && system_text(arena, "%s/events/slots", pmu->path);
	return NULL;
}

/* Files such as energy-pkg.unit describe an event, and are none themselves. */
static bool is_alias(const char *name)
{
	return !ends_with(name, ".unit") && !ends_with(name, ".scale") &&
	       !ends_with(name, ".per-pkg") && !ends_with(name, ".snapshot");
}

const char *const *pmu_aliases(const struct pmu *pmu, struct arena *arena)
{
	const char *const *all = system_names(arena, "%s/events", pmu->path);
	size_t count = 0, kept = 0;

	while (all[count])
		count++;

	const char **aliases = arena_array(arena, count + 1, sizeof(*aliases));

	if (!aliases)
		return all + count;
	for (; *all; all++) {
		if (is_alias(*all))
			aliases[kept++] = *all;
	}
	return aliases;
}

static struct pmu_alias read_alias(const char *path, struct arena *arena)
{
	return (struct pmu_alias){
		.terms = system_text(arena, "%s", path),
		.unit = { .name = system_text(arena, "%s.unit", path),
			  .scale = strtod(system_text(arena, "%s.scale", path) ?: "0", NULL),
			  .per_package = system_number(0, "%s.per-pkg", path),
			  .is_level = system_number(0, "%s.snapshot", path) },
	};
}

bool pmu_find_alias(const struct pmu *pmu, const char *name, struct arena *arena,
		    struct pmu_alias *alias)
{
	for (const char *const *known = pmu_aliases(pmu, arena); *known; known++) {
		if (strcasecmp(*known, name) != 0)
			continue;
		*alias = read_alias(arena_format(arena, "%s/events/%s", pmu->path, *known) ?: "",
				    arena);
		return alias->terms;
	}
	return false;
}

u64 *attr_config_word(struct attr *attr, const char *name)
{
	static const char *const names[] = { "config", "config1", "config2", "config3", "config4" };
	u64 *words[] = { &attr->config, &attr->config1, &attr->config2, &attr->config3,
			 &attr->config4 };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (strcmp(name, names[i]) == 0)
			return words[i];
	}
	return NULL;
}

/* A format is a word and its bits, as in "config:0-7,32-35". */
static struct error *locate_field(const struct pmu *pmu, const char *field, struct attr *attr,
				  u64 **word, number_set *bits)
{
	CLEANUP(arena_deinit) struct arena arena = {};
	const char *format = system_text(&arena, "%s/format/%s", pmu->path, field);

	if (!format)
		return error_create(ERROR_NOT_FOUND, "%s has no term '%s'", pmu->name, field);

	const char *colon = strchrnul(format, ':');
	const char *word_name = arena_copy(&arena, format, colon - format);

	TRY_ALLOC(word_name);
	*word = attr_config_word(attr, word_name);
	if (*word && *colon)
		TRY(error_wrap(number_set_parse(bits, colon + 1), "%s/format/%s", pmu->path,
			       field));
	if (!bits->count || *vector_last(bits) >= 64)
		return error_create(ERROR_UNSUPPORTED, "%s/format/%s: cannot understand '%s'",
				    pmu->path, field, format);
	return NULL;
}

struct error *pmu_set_field(const struct pmu *pmu, const char *field, u64 value, struct attr *attr)
{
	AUTO_FREE number_set bits = {};
	u64 *word = NULL;

	TRY(locate_field(pmu, field, attr, &word, &bits));
	if (bits.count < 64 && value >> bits.count)
		return error_create(ERROR_USAGE, "'%s' is at most %#" PRIx64, field,
				    BIT(bits.count) - 1);
	for (size_t i = 0; i < bits.count; i++)
		*word = (*word & ~BIT(bits.items[i])) | (value >> i & 1) << bits.items[i];
	return NULL;
}

bool pmu_get_field(const struct pmu *pmu, const char *field, const struct attr *attr, u64 *value)
{
	AUTO_FREE number_set bits = {};
	struct attr copy = *attr;
	u64 *word = NULL;
	struct error *error = locate_field(pmu, field, &copy, &word, &bits);

	*value = 0;
	if (error) {
		error_destroy(error);
		return false;
	}
	for (size_t i = 0; i < bits.count; i++)
		*value |= (*word >> bits.items[i] & 1) << i;
	return true;
}
