#include "pipeline/hits.h"

#include "base/local_id.h"
#include "pipeline/chain_walk.h"
#include "symbols/file_object.h"
#include "symbols/kernel/identity.h"
#include "symbols/kernel/image.h"

/* The frames of one sample, most of which lie in the mapping of the frame before. */
struct walk {
	struct hits *hits;
	const struct scene *scene;
	const struct mapping *last;
	enum cpu_mode last_mode;
	struct hit *last_hit;
};

struct mapping_key {
	u64 object, bias;
};

struct hits_view {
	struct view view;
	struct hits *total;
};

struct hits_worker {
	struct hits hits;
	struct resolver *resolver;
};

static struct mapping_key key_of(const struct mapping *mapping)
{
	return (struct mapping_key){ mapping->object->index, mapping->start - mapping->offset };
}

/* NULL when memory runs out. */
static struct hit *get_hit(struct hits *hits, struct object *object, enum cpu_mode mode)
{
	struct table_slot *slot = table_find(&hits->by_object, object->index);
	const struct hit first = { .object = object, .mode = mode, .offset = UINT64_MAX };

	if (unlikely(!slot)) {
		if (!vector_push(&hits->list, first) ||
		    !(slot = table_insert(&hits->by_object, object->index)))
			return NULL;
		slot->number = hits->list.count - 1;
	}
	return &hits->list.items[slot->number];
}

/* False when memory runs out. */
static bool enter_mapping(struct walk *walk, const struct mapping *mapping, enum cpu_mode mode)
{
	struct hits *hits = walk->hits;
	struct hit *hit = get_hit(hits, mapping->object, mode);
	const struct mapping_key key = key_of(mapping);

	if (!hit || (hits->note_mappings &&
		     interner_add(&hits->mappings, &key, sizeof(key)) == INTERNER_NONE))
		return false;
	hit->samples += hit->last_sample != hits->samples;
	hit->last_sample = hits->samples;
	walk->last = mapping;
	walk->last_mode = mode;
	walk->last_hit = hit;
	return true;
}

/* Only a process's own files are sure not to have other layers on top of them. */
static bool is_in_last_mapping(const struct walk *walk, enum cpu_mode mode, u64 address)
{
	const struct kernel_layout *kernel = &walk->scene->kernel;

	if (!walk->last || mode != walk->last_mode || address < walk->last->start ||
	    address >= walk->last->end)
		return false;
	if (mode == CPU_MODE_USER)
		return !walk->scene->jit.root && !walk->scene->before_exec.root;
	return mode == CPU_MODE_KERNEL && !kernel->ksymbols.root && !kernel->modules.root;
}

static inline struct error *visit(struct walk *walk, enum cpu_mode mode, u64 address)
{
	if (!is_in_last_mapping(walk, mode, address)) {
		const struct mapping *mapping = scene_find(walk->scene, mode, address);

		if (!mapping)
			return NULL;
		if (mapping != walk->last)
			TRY_ALLOC(enter_mapping(walk, mapping, mode));
	}
	walk->last_hit->offset = MIN(walk->last_hit->offset, mapping_offset(walk->last, address));
	return NULL;
}

/* The ends of a branch come without a mode. */
static struct error *visit_any_mode(struct walk *walk, enum cpu_mode mode, u64 address)
{
	if (!scene_find(walk->scene, mode, address))
		mode = cpu_mode_counterpart(mode);
	return visit(walk, mode, address);
}

static struct error *add_sample(struct walk *walk, struct resolver *resolver,
				const struct item *item, const struct sample *sample)
{
	const struct stack_request request = { .max_frames = SIZE_MAX, .addresses_only = true };
	struct sample without_registers;
	struct stack stack;

	if (walk->hits->no_unwinding && sample->user_registers.mask) {
		without_registers = *sample;
		without_registers.user_registers.mask = 0;
		sample = &without_registers;
	}
	TRY(visit(walk, sample->mode, sample->ip));
	if (likely(stack_is_call_chain(item, sample))) {
		struct chain_walk chain =
			chain_walk_begin(NULL, item->scene, sample->callchain, false);

		for (u64 address, tag; chain_walk_step(&chain, false, &address, &tag);)
			TRY(visit(walk, tag_mode(tag), address));
	} else {
		TRY(resolver_stack(resolver, item, sample, request, &stack));
		for (size_t i = 0; i < stack.count; i++)
			TRY(visit(walk, stack.frames[i].mode, stack.frames[i].address));
	}
	for (size_t i = 0; i < sample->branches.count; i++) {
		struct branch branch = sample_branch(sample, i);

		TRY(visit_any_mode(walk, sample->mode, branch.from));
		TRY(visit_any_mode(walk, sample->mode, branch.to));
	}
	return NULL;
}

static struct error *add_deferred_chain(struct walk *walk, const struct record *record)
{
	struct cursor cursor = record_body(record);

	cursor_skip(&cursor, sizeof(u64)); /* the cookie */
	for (u64 count = cursor_u64(&cursor); count && !cursor.failed; count--)
		TRY(visit(walk, CPU_MODE_USER, cursor_u64(&cursor)));
	return NULL;
}

static struct error *add_label(struct hits *hits, const struct record *record)
{
	struct mmap_record mmap;

	TRY(mmap_record_parse(record, &mmap));
	if (local_id_kind(&mmap.build_id) == LOCAL_ID_LABEL)
		TRY_ALLOC(vector_push(&hits->labels, mmap.build_id));
	return NULL;
}

struct error *hits_add(struct hits *hits, struct resolver *resolver, const struct item *item,
		       const struct sample *sample)
{
	struct walk walk = { .hits = hits, .scene = item->scene };

	hits->samples++;
	if (sample)
		return add_sample(&walk, resolver, item, sample);
	if (item->record.type == RECORD_CALLCHAIN_DEFERRED)
		return add_deferred_chain(&walk, &item->record);
	if (item->record.type == RECORD_MMAP2 && hits->note_labels)
		return add_label(hits, &item->record);
	return NULL;
}

static struct error *init_worker(struct view *view, void *state, struct resolver *resolver)
{
	const struct hits *total = container_of(view, struct hits_view, view)->total;
	struct hits_worker *worker = state;

	worker->hits.no_unwinding = total->no_unwinding;
	worker->hits.note_mappings = total->note_mappings;
	worker->hits.note_labels = total->note_labels;
	worker->resolver = resolver;
	return NULL;
}

static struct error *take_sample(void *state, const struct item *item, const struct sample *sample,
				 struct buffer *out UNUSED)
{
	struct hits_worker *worker = state;

	return hits_add(&worker->hits, worker->resolver, item, sample);
}

static struct error *take_record(void *state, const struct item *item, struct buffer *out)
{
	return take_sample(state, item, NULL, out);
}

static struct error *merge_worker(struct view *view, void *state)
{
	struct hits *total = container_of(view, struct hits_view, view)->total;
	const struct hits *part = &((struct hits_worker *)state)->hits;

	vector_for_each(hit, &part->list) {
		struct hit *sum = get_hit(total, hit->object, hit->mode);

		TRY_ALLOC(sum);
		sum->samples += hit->samples;
		sum->offset = MIN(sum->offset, hit->offset);
	}
	vector_for_each(key, &part->mappings.keys)
		TRY_ALLOC(interner_add(&total->mappings, key->data, key->size) != INTERNER_NONE);
	vector_for_each(label, &part->labels)
		TRY_ALLOC(vector_push(&total->labels, *label));
	return NULL;
}

static void deinit_worker(void *state)
{
	hits_deinit(&((struct hits_worker *)state)->hits);
}

static enum cpu_mode usual_mode(const struct object_identity *identity)
{
	if (identity->kind == OBJECT_KERNEL || identity->kind == OBJECT_MODULE ||
	    identity->kind == OBJECT_KSYMBOL)
		return identity->guest ? CPU_MODE_GUEST_KERNEL : CPU_MODE_KERNEL;
	return identity->guest ? CPU_MODE_GUEST_USER : CPU_MODE_USER;
}

int object_compare(const struct object *a, const struct object *b)
{
	const struct object_identity *left = &a->identity, *right = &b->identity;
	int order = strcmp(left->path, right->path);

	if (!order)
		order = COMPARE(left->guest, right->guest);
	if (!order)
		order = memcmp(&left->build_id, &right->build_id, sizeof(left->build_id));
	if (!order)
		order = COMPARE(left->inode, right->inode);
	if (!order)
		order = COMPARE(left->generation, right->generation);
	return order ? order : COMPARE(left->instance, right->instance);
}

static int hottest_first(const void *left, const void *right)
{
	const struct hit *a = left, *b = right;

	return a->samples != b->samples ? COMPARE(b->samples, a->samples) :
					  object_compare(a->object, b->object);
}

static bool counts_without_hits(const struct hits *hits, struct object *object)
{
	const struct object_identity *identity = &object->identity;

	/* A kernel exists as an object even if nothing maps it. */
	if (identity->kind == OBJECT_KERNEL && !kernel_image_of(object)->recorded)
		return false;
	return hits->every_object ||
	       (hits->stated_objects && (identity->kind == OBJECT_VDSO || identity->build_id.size));
}

static struct error *conclude(struct hits *hits, const struct catalog *catalog)
{
	vector_for_each(object, &catalog->objects) {
		if (counts_without_hits(hits, *object))
			TRY_ALLOC(get_hit(hits, *object, usual_mode(&(*object)->identity)));
	}
	vector_sort(&hits->list, hottest_first);
	vector_for_each(hit, &hits->list) {
		table_find(&hits->by_object, hit->object->index)->number = hit - hits->list.items;
		if (!hit->samples)
			hit->offset = 0;
	}
	return NULL;
}

struct error *hits_count(struct hits *hits, struct session *session, bool quiet)
{
	struct hits_view counter = {
		.view = { .whole_samples = true,
			  .quiet = quiet,
			  .any_order = true,
			  .needs_no_names = true,
			  .worker_size = sizeof(struct hits_worker),
			  .worker_init = init_worker,
			  .sample = take_sample,
			  .record = take_record,
			  .worker_merge = merge_worker,
			  .worker_deinit = deinit_worker },
		.total = hits,
	};
	struct hwtrace *decoder = TAKE(session->hwtrace);

	hits->every_object |= session->recording->has_auxtrace;
	view_want(&counter.view, RECORD_CALLCHAIN_DEFERRED);
	if (hits->note_labels)
		view_want(&counter.view, RECORD_MMAP2);

	struct error *error = session_run(session, &counter.view);

	session->hwtrace = decoder;
	if (error && error->code != ERROR_CORRUPT)
		return error;
	return error_first(conclude(hits, session->catalog), error);
}

const struct hit *hits_find(const struct hits *hits, const struct object *object)
{
	const struct table_slot *slot = table_find(&hits->by_object, object->index);

	return slot ? &hits->list.items[slot->number] : NULL;
}

bool hits_include_mapping(const struct hits *hits, const struct mapping *mapping)
{
	const struct mapping_key key = key_of(mapping);

	return hits->every_object ||
	       interner_find(&hits->mappings, &key, sizeof(key)) != INTERNER_NONE;
}

void hits_deinit(struct hits *hits)
{
	vector_deinit(&hits->list);
	vector_deinit(&hits->labels);
	table_deinit(&hits->by_object);
	interner_deinit(&hits->mappings);
}

struct build_id object_build_id(struct object *object)
{
	switch (object->identity.kind) {
	case OBJECT_FILE:
	case OBJECT_VDSO:
		return file_object_build_id(object);
	case OBJECT_KERNEL:
	case OBJECT_MODULE:
		return kernel_object_build_id(object);
	default:
		return (struct build_id){};
	}
}

const char *object_table_name(const struct object *object)
{
	const struct object_identity *identity = &object->identity;

	return identity->kind == OBJECT_VDSO && identity->instance ? "[vdso32]" : identity->path;
}
