#include "state/kernel.h"

#include <errno.h>
#include <unistd.h>

#include "formats/kernel/module_list.h"
#include "store/origin.h"
#include "symbols/kernel/ksymbol.h"
#include "symbols/kernel/module.h"

#define ENTRY_TRAMPOLINE "__entry_SYSCALL_64_trampoline"

static struct error *map_by_address(struct kernel_layout *layout, u64 start, u64 end,
				    struct object *object)
{
	return space_insert(&layout->image, (struct mapping){ start, end, start, object });
}

/* The image lies under everything, so that kallsyms can name what no record maps. */
static struct error *set_image(struct kernel_layout *layout, struct kernel_image *image)
{
	layout->kernel = image;
	layout->unloaded = (struct unloaded){};
	TRY(map_by_address(layout, 0, UINT64_MAX, &image->object));
	return map_by_address(layout, image->start, image->end, &image->object);
}

static struct error *note_first_module(struct kernel_image *image, const struct object *module)
{
	struct catalog *catalog = image->object.catalog;

	pthread_mutex_lock(&catalog->lock);

	bool added = vector_push(&image->first_modules, *module_range_of(module));
	bool is_only = image->first_modules.count == 1;

	pthread_mutex_unlock(&catalog->lock);
	if (is_only)
		kallsyms_sources_prefetch(image, true);
	return added ? NULL : error_no_memory();
}

/* `is_first` for one that the recorder listed before any sample. */
static struct error *add_module(struct kernel_layout *layout, const char *path,
				const struct build_id *build_id, struct mapping mapping,
				bool is_first)
{
	const struct mapping *next = space_next(layout->modules, mapping.start);

	/* Under kptr_restrict every module is listed at zero. */
	if (!mapping.start || mapping.end <= mapping.start)
		return NULL;
	if (next && next->start <= mapping.start)
		next = space_next(layout->modules, next->end);
	/* Since Linux 6.4 a module's size counts data that lies elsewhere. */
	if (is_first && next && next->start < mapping.end)
		mapping.end = next->start;
	TRY(module_get(layout->kernel, path, build_id, mapping.start, mapping.end,
		       &mapping.object));
	if (is_first)
		TRY(note_first_module(layout->kernel, mapping.object));
	return space_insert(&layout->modules, mapping);
}

static struct error *add_listed_modules(struct kernel_layout *layout, const char *path)
{
	CLEANUP(module_list_deinit) struct module_list list = {};

	TRY(module_list_read(&list, path));
	vector_for_each(module, &list.modules) {
		const char *name = arena_format(&list.arena, "[%s]", module->name);
		struct mapping mapping = { .start = module->address,
					   .end = add_saturating(module->address, module->size) };

		TRY_ALLOC(name);
		TRY(add_module(layout, name, &(struct build_id){}, mapping, true));
	}
	return NULL;
}

struct error *kernel_layout_init(struct kernel_layout *layout, struct catalog *catalog, bool guest)
{
	const struct symbol_options *options = &catalog->options;
	const char *kallsyms = guest ? options->guest_kallsyms : options->kallsyms;
	struct kernel_image *image;

	if (kallsyms && access(kallsyms, R_OK) != 0)
		return error_os(errno, "%s", kallsyms);
	TRY(vmlinux_check_option(options, guest));
	TRY(kernel_image_get(catalog, guest, NULL, &image));
	TRY(set_image(layout, image));
	return guest && options->guest_modules ?
		       add_listed_modules(layout, options->guest_modules) :
		       NULL;
}

/* A guest's modules are recorded before its image, and cannot be judged without it. */
static struct error *adopt_modules(struct kernel_layout *layout)
{
	CLEANUP(space_release) struct space orphans = layout->modules;

	layout->modules = (struct space){};
	for (const struct mapping *old = space_next(orphans, 0); old;
	     old = space_next(orphans, old->end)) {
		const struct object_identity *identity = &old->object->identity;

		if (old->offset == 0)
			TRY(add_module(layout, identity->path, &identity->build_id, *old, true));
	}
	return NULL;
}

/* A kernel does not change while it runs, so the first record of it stands. */
static struct error *apply_image(struct kernel_layout *layout, struct catalog *catalog,
				 const struct mmap_record *mmap)
{
	bool guest = layout->kernel->object.identity.guest;
	struct kernel_image *image;

	if (layout->kernel->recorded)
		return NULL;
	if (!guest)
		origin_note_kernel_map(&catalog->store, mmap);
	TRY(kernel_image_get(catalog, guest, mmap, &image));
	kallsyms_sources_prefetch(image, false);
	TRY(set_image(layout, image));
	return adopt_modules(layout);
}

static struct error *apply_mmap(struct kernel_layout *layout, struct catalog *catalog,
				const struct record *record)
{
	struct mmap_record mmap;

	TRY(mmap_record_parse(record, &mmap));
	if (kernel_is_image_path(mmap.path))
		return apply_image(layout, catalog, &mmap);

	struct mapping mapping = { .start = mmap.start,
				   .end = add_saturating(mmap.start, mmap.length) };

	/* Linux 4.15 to 4.19 map a page of their text again for each CPU. */
	if (strcmp(mmap.path, ENTRY_TRAMPOLINE) == 0) {
		mapping.offset = mmap.page_offset;
		mapping.object = &layout->kernel->object;
		return space_insert(&layout->image, mapping);
	}
	if (mmap.path[0] != '/' && mmap.path[0] != '[')
		return NULL;
	return add_module(layout, mmap.path, &mmap.build_id, mapping, record->time == 0);
}

/* The record may come late, after the memory was given to another program. */
static struct error *remove_ksymbol(struct kernel_layout *layout,
				    const struct ksymbol_record *ksymbol, u64 end)
{
	const struct mapping *live = space_find(layout->ksymbols, ksymbol->address);

	if (live && *ksymbol->name && strcmp(live->object->identity.path, ksymbol->name) != 0)
		return NULL;
	TRY(space_remove(&layout->ksymbols, ksymbol->address, end));
	TRY(space_remove(&layout->pokes, ksymbol->address, end));
	return unloaded_add(&layout->unloaded, layout->kernel, ksymbol->address, end);
}

static struct error *apply_ksymbol(struct kernel_layout *layout, const struct record *record)
{
	struct ksymbol_record ksymbol;

	TRY(ksymbol_record_parse(record, &ksymbol));

	struct mapping mapping = { .start = ksymbol.address,
				   .end = add_saturating(ksymbol.address, ksymbol.length) };

	/* A program that is not JITed has no length, and the address of the interpreter. */
	if (mapping.end == mapping.start)
		return NULL;
	if (ksymbol.flags & KSYMBOL_UNREGISTER)
		return remove_ksymbol(layout, &ksymbol, mapping.end);
	if (!*ksymbol.name)
		return NULL;
	TRY(ksymbol_get(layout->kernel, ksymbol.name, ksymbol.address, ksymbol.length,
			&mapping.object));
	return space_insert(&layout->ksymbols, mapping);
}

static struct error *apply_text_poke(struct kernel_layout *layout, struct catalog *catalog,
				     const struct record *record)
{
	struct text_poke_record poke;

	TRY(text_poke_record_parse(record, &poke));
	/* Without new bytes, a trampoline is being freed. */
	if (!poke.new_bytes.size)
		return space_remove(&layout->pokes, poke.address,
				    add_saturating(poke.address, poke.old_bytes.size));

	struct mapping mapping = { .start = poke.address,
				   .end = add_saturating(poke.address, poke.new_bytes.size) };

	TRY(text_poke_get(catalog, poke.new_bytes, &mapping.object));
	return space_insert(&layout->pokes, mapping);
}

struct error *kernel_layout_apply(struct kernel_layout *layout, struct catalog *catalog,
				  const struct record *record)
{
	switch (record->type) {
	case RECORD_MMAP:
	case RECORD_MMAP2:
		return apply_mmap(layout, catalog, record);
	case RECORD_KSYMBOL:
		return apply_ksymbol(layout, record);
	case RECORD_TEXT_POKE:
		return apply_text_poke(layout, catalog, record);
	default:
		return NULL;
	}
}

const struct mapping *kernel_layout_find(const struct kernel_layout *layout, u64 address)
{
	const struct mapping *mapping = space_find(layout->ksymbols, address);

	if (!mapping)
		mapping = space_find(layout->modules, address);
	if (!mapping)
		mapping = unloaded_find(&layout->unloaded, address);
	return mapping ? mapping : space_find(layout->image, address);
}

/* From the topmost layer that holds `address`, up to where a layer above it begins. */
static size_t read_piece(const struct kernel_layout *layout, u64 address, void *code, size_t size)
{
	const struct space layers[] = { layout->pokes, layout->ksymbols, layout->modules };

	for (size_t i = 0; i < ARRAY_SIZE(layers); i++) {
		const struct mapping *mapping = space_next(layers[i], address);

		if (mapping && mapping->start <= address)
			return mapping_read_code(mapping, address, code, size);
		if (mapping)
			size = MIN(size, mapping->start - address);
	}

	const struct mapping *lowest = kernel_layout_find(layout, address);

	return lowest ? mapping_read_code(lowest, address, code, size) : 0;
}

size_t kernel_layout_read_code(const struct kernel_layout *layout, u64 address, void *code,
			       size_t size)
{
	size_t done = 0;

	while (done < size) {
		size_t got = read_piece(layout, address + done, (u8 *)code + done, size - done);

		if (!got)
			break;
		done += got;
	}
	return done;
}

struct kernel_layout kernel_layout_copy(const struct kernel_layout *layout)
{
	return (struct kernel_layout){ .ksymbols = space_copy(layout->ksymbols),
				       .modules = space_copy(layout->modules),
				       .image = space_copy(layout->image),
				       .unloaded = layout->unloaded,
				       .pokes = space_copy(layout->pokes),
				       .kernel = layout->kernel };
}

void kernel_layout_release(struct kernel_layout *layout)
{
	space_release(&layout->ksymbols);
	space_release(&layout->modules);
	space_release(&layout->image);
	space_release(&layout->pokes);
}
