/* SCAFFOLD: weak stand-ins that the real modules override as they land. */
#include "cli/config.h"
#include "pipeline/filter.h"
#include "state/jit.h"
#include "state/kernel.h"
#include "symbols/file_object.h"
#include "unwind/unwind.h"
#pragma GCC diagnostic ignored "-Wunused-parameter"
#define W __attribute__((weak))
static void none(struct object *o, u64 offset, struct symbol_match *m) { m->reason = UNKNOWN_FILE_MISSING; }
static const struct object_class nameless = { .size = sizeof(struct object), .ops = { .find_symbol = none } };
W struct error *config_load(struct config **c) { return NULL; }
W void config_destroy(struct config *c) {}
W const char *config_get(const struct config *c, const char *k) { return NULL; }
W struct error *filter_create(const struct filter_options *o, struct recording *r, struct filter **f) { *f = NULL; return NULL; }
W void filter_destroy(struct filter *f) {}
W bool filter_accepts(const struct filter *f, struct resolver *r, const struct item *i, const struct sample *s) { return true; }
W struct error *file_object_get(struct catalog *c, const struct object_identity *i, struct object **o) { return catalog_get(c, i, &nameless, NULL, o); }
