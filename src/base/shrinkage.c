#include "base/shrinkage.h"

#include <stdatomic.h>

struct shrinkage {
	struct shrinkage *earlier; /* keeps it reachable, for leak checkers */
	atomic_bool is_noted;
	char path[];
};

static struct shrinkage *_Atomic latest;

struct shrinkage *shrinkage_create(const char *path)
{
	size_t size = strlen(path) + 1;
	struct shrinkage *shrinkage = calloc(1, sizeof(*shrinkage) + size);

	if (shrinkage)
		memcpy(shrinkage->path, path, size);
	return shrinkage;
}

void shrinkage_destroy(struct shrinkage *shrinkage)
{
	if (shrinkage && !shrinkage->is_noted)
		free(shrinkage);
}

void shrinkage_note(struct shrinkage *shrinkage)
{
	if (!atomic_exchange(&shrinkage->is_noted, true))
		shrinkage->earlier = atomic_exchange(&latest, shrinkage);
}

const struct shrinkage *shrinkage_latest(void)
{
	return latest;
}

struct error *shrinkage_check(const struct shrinkage **known)
{
	const struct shrinkage *shrinkage = latest;

	if (likely(shrinkage == *known))
		return NULL;
	*known = shrinkage;
	return error_create(ERROR_CORRUPT,
			    "%s shrank or became unreadable while it was in use, so names from it "
			    "may be missing or wrong",
			    shrinkage->path);
}
