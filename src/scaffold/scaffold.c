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
W struct error *jit_process_map_anonymous(struct jit_process *p, struct catalog *c, struct mapping *m) { m->offset = m->start; return catalog_get(c, &(struct object_identity){ .kind = OBJECT_JIT, .path = "//anon" }, &nameless, NULL, &m->object); }
W struct error *jit_process_note_file(struct jit_process *p, struct catalog *c, const struct mmap_record *m, u64 t) { return NULL; }
W struct error *jit_process_advance(struct jit_process *p, u64 t) { return NULL; }
W struct error *jit_process_inherit(struct jit_process *c, const struct jit_process *p) { return NULL; }
W void jit_process_deinit(struct jit_process *p) {}
W struct error *unwinder_create(enum arch a, struct unwinder **u) { *u = NULL; return NULL; }
W void unwinder_destroy(struct unwinder *u) {}
W struct error *unwind_sample(struct unwinder *u, const struct scene *s, const struct sample *a, size_t m, struct unwound_stack *k) { *k = (struct unwound_stack){}; return NULL; }
W bool unwind_leaf_caller(struct unwinder *u, const struct scene *s, const struct sample *a, u64 l, u64 *c) { return false; }
