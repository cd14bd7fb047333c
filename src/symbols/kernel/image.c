#include "symbols/kernel/image.h"

#include "symbols/embedded.h"
#include "symbols/kernel/ksymbol.h"
#include "symbols/kernel/module.h"

#define UPPER_HALF BIT(63)

enum variant {
	VARIANT_UNRECORDED,
	VARIANT_RECORDED,
};

/* What the user or the recording brings comes first; then a vmlinux, which has sizes and DWARF. */
static void choose_core_source(struct kernel_image *image)
{
	const struct symbol_options *options = &image->object.catalog->options;
	bool given_vmlinux = vmlinux_option(options, image->object.identity.guest);

	image->core_source = kallsyms_source(image, SOURCE_OPTION);
	if (image->core_source || (given_vmlinux && vmlinux_has_symbols(image)))
		return;
	image->core_source = kallsyms_source(image, SOURCE_KCORE_DIRECTORY);
	if (!image->core_source)
		image->core_source = kallsyms_source(image, SOURCE_EMBEDDED);
	if (image->core_source || vmlinux_has_symbols(image))
		return;
	image->core_source = kallsyms_source_for_core(image);
	if (image->core_source || vmlinux_download(image))
		return;
	image->reason = kallsyms_sources_reason(image);
	if (image->reason == UNKNOWN_NO_KERNEL_SYMBOLS && image->vmlinux.files.reason)
		image->reason = image->vmlinux.files.reason;
}

static void decide(struct kernel_image *image)
{
	if (once_begin(&image->decided)) {
		choose_core_source(image);
		once_end(&image->decided);
	}
}

static bool find_in_core(struct kernel_image *image, u64 address, struct symbol_match *match)
{
	struct kallsyms_match found;

	decide(image);
	if (image->reason)
		return false;
	if (!image->core_source)
		return vmlinux_find_symbol(image, address, match);
	if (!kallsyms_find_core(image->core_source->table, address - image->core_source->shift,
				&found))
		return false;
	*match = (struct symbol_match){ .name = found.name,
					.offset = address - image->core_source->shift - found.start,
					.size = found.size,
					.is_data = found.is_data };
	return true;
}

static struct object *unrecorded_owner(struct kernel_image *image,
				       const struct kallsyms_source *source,
				       const struct kallsyms_match *found)
{
	struct object *owner = NULL;
	struct error *error = NULL;

	if (kallsyms_owner_is_generated(found->owner))
		error = ksymbol_get(image, found->name, found->start, found->size, &owner);
	else if (kallsyms_module(source->table, found->owner))
		error = module_get_unrecorded(image, source, found->owner, &owner);
	if (error)
		catalog_note_out_of_memory(image->object.catalog);
	error_destroy(error);
	return owner;
}

bool kernel_image_find_unrecorded(struct kernel_image *image, u64 address,
				  struct symbol_match *match)
{
	struct kallsyms_match found;
	const struct kallsyms_source *source = kallsyms_source_listing(image, address, &found);
	struct object *owner = source ? unrecorded_owner(image, source, &found) : NULL;

	if (!owner)
		return false;
	object_find_symbol(owner,
			   owner->identity.kind == OBJECT_MODULE ? address : address - found.start,
			   match);
	match->owner = owner;
	return true;
}

/* Some recorders let the image's mapping run to the end of memory. Its symbols tell better. */
static bool holds(struct kernel_image *image, u64 address)
{
	return address >= image->start && address < image->end &&
	       (image->reason || address - image->start < MAX_IMAGE_SIZE);
}

/* Not worth loading anything for: a branch's other end, or junk in a call chain. */
static bool is_in_other_half(const struct kernel_image *image, u64 address)
{
	return image->start >= UPPER_HALF && address < UPPER_HALF;
}

static void find_symbol(struct object *object, u64 address, struct symbol_match *match)
{
	struct kernel_image *image = kernel_image_of(object);

	if (is_in_other_half(image, address)) {
		match->reason = UNKNOWN_UNMAPPED;
		return;
	}
	if (find_in_core(image, address, match) ||
	    kernel_image_find_unrecorded(image, address, match) ||
	    embedded_match(object, address, match))
		return;
	*match = (struct symbol_match){ .reason = UNKNOWN_UNMAPPED };
	if (holds(image, address))
		match->reason = image->reason ? image->reason : UNKNOWN_NO_SYMBOL;
}

static void prefetch_symbol(struct object *object, u64 address, unsigned int step)
{
	struct kernel_image *image = kernel_image_of(object);

	if (once_done(&image->decided) && image->core_source)
		kallsyms_prefetch_core(image->core_source->table,
				       address - image->core_source->shift, step);
}

/* As in perf, a kallsyms keeps inline frames away unless the user asks for more. */
static bool takes_source_from_vmlinux(const struct kernel_image *image)
{
	const struct symbol_options *options = &image->object.catalog->options;

	return !image->core_source || options->source_lines ||
	       vmlinux_option(options, image->object.identity.guest);
}

static void find_source(struct object *object, u64 address, source_frames *frames)
{
	struct kernel_image *image = kernel_image_of(object);
	struct symbol_match match = {};

	find_symbol(object, address, &match);
	if (match.owner && match.owner->identity.kind == OBJECT_MODULE)
		object_find_source(match.owner, address, frames);
	if (!match.owner && match.name && takes_source_from_vmlinux(image))
		vmlinux_find_source(image, address, frames);
}

static enum range_kind find_range(struct object *object, u64 address, bool with_source,
				  struct margins *margins)
{
	struct kernel_image *image = kernel_image_of(object);
	struct symbol_match match;

	if (is_in_other_half(image, address) || !find_in_core(image, address, &match)) {
		margins_cut_range(margins, address, address - address % SMALLEST_PAGE,
				  SMALLEST_PAGE);
		return RANGE_MIXED;
	}
	if (with_source && takes_source_from_vmlinux(image))
		return RANGE_NONE;
	if (!image->core_source)
		return vmlinux_find_range(image, address, margins) ? RANGE_UNIFORM : RANGE_MIXED;
	margins_cut_range(margins, address, address - match.offset, match.size);
	return RANGE_UNIFORM;
}

static size_t read_code(struct object *object, u64 address, void *code, size_t size)
{
	struct kernel_image *image = kernel_image_of(object);
	struct symbol_match match = {};
	size_t got = 0;

	/* Memory has the patches that the kernel made to itself, so it beats a file found by us. */
	decide(image);
	if (!image->core_source &&
	    vmlinux_option(&object->catalog->options, object->identity.guest))
		got = vmlinux_read_code(image, address, code, size);
	if (got)
		return got;
	find_symbol(object, address, &match);
	if (match.owner) {
		bool is_module = match.owner->identity.kind == OBJECT_MODULE;

		return object_read_code(match.owner, is_module ? address : match.offset, code,
					size);
	}
	if (match.reason == UNKNOWN_UNMAPPED)
		return 0;
	got = kallsyms_sources_read_core(image, address, code, size);
	return got ? got : vmlinux_read_code(image, address, code, size);
}

/* perf shows the name in the recording's build ID table, whichever file gives the symbols. */
static const char *display_name(struct object *object)
{
	struct kernel_image *image = kernel_image_of(object);
	const char *listed = image->listed_path;

	if (!image->recorded) {
		decide(image);
		if (image->reason)
			return "[unknown]";
	}

	return listed && listed[0] == '/' ? listed : object->identity.path;
}

static const char *file_position(struct object *object, u64 *address)
{
	struct kernel_image *image = kernel_image_of(object);

	decide(image);
	return image->core_source || image->reason ? NULL : vmlinux_file_position(image, address);
}

/* perf lists the kernel under the path of its vmlinux, if it found one while recording. */
static struct build_id_record listed_entry(const struct recording *recording, bool guest)
{
	if (!recording)
		return (struct build_id_record){};
	vector_for_each(entry, &recording->build_ids) {
		if (entry->mode == (guest ? CPU_MODE_GUEST_KERNEL : CPU_MODE_KERNEL) &&
		    (kernel_is_image_path(entry->path) ||
		     strstr(base_name(entry->path), "vmlinux")))
			return *entry;
	}
	return (struct build_id_record){};
}

static void init(struct object *object, const void *argument)
{
	struct kernel_image *image = kernel_image_of(object);
	const struct mmap_record *mmap = argument;

	image->listed_path = listed_entry(object->catalog->recording, object->identity.guest).path;

	/* With no record, or one made under kptr_restrict, the kernel may be anywhere. */
	image->end = UINT64_MAX;
	if (!mmap)
		return;

	const char *bracket = strchr(mmap->path, ']');
	const char *reference = bracket ? bracket + 1 : "";

	image->recorded = true;
	image->start = mmap->start;
	if (mmap->length)
		image->end = add_saturating(mmap->start, mmap->length);
	/* simpleperf leaves the offset at zero; the oldest perf means _text by no name. */
	image->reference_address =
		mmap->page_offset || !*reference ? mmap->page_offset : mmap->start;
	strncpy(image->reference, *reference ? reference : "_text", sizeof(image->reference) - 1);
}

static void deinit(struct object *object)
{
	struct kernel_image *image = kernel_image_of(object);

	for (size_t i = 0; i < SOURCE_COUNT; i++)
		kallsyms_source_deinit(&image->sources[i]);
	vmlinux_deinit(&image->vmlinux);
	bpf_programs_deinit(&image->bpf);
	vector_deinit(&image->first_modules);
}

struct error *kernel_image_get(struct catalog *catalog, bool guest, const struct mmap_record *mmap,
			       struct kernel_image **image)
{
	static const struct object_class class = {
		.size = sizeof(struct kernel_image),
		.ops = { .find_symbol = find_symbol,
			 .find_source = find_source,
			 .read_code = read_code,
			 .display_name = display_name,
			 .deinit = deinit,
			 .file_position = file_position,
			 .prefetch_symbol = prefetch_symbol,
			 .find_range = find_range },
		.init = init,
	};
	struct object_identity identity = {
		.kind = OBJECT_KERNEL,
		.guest = guest,
		.path = guest ? GUEST_KERNEL_NAME : HOST_KERNEL_NAME,
		.instance = mmap ? VARIANT_RECORDED : VARIANT_UNRECORDED,
	};
	struct object *object;

	if (mmap && mmap->build_id.size)
		identity.build_id = mmap->build_id;
	else
		identity.build_id = listed_entry(catalog->recording, guest).build_id;
	TRY(catalog_get(catalog, &identity, &class, mmap, &object));
	*image = kernel_image_of(object);
	return NULL;
}

u64 kernel_image_address_of(struct kernel_image *image, const char *name)
{
	decide(image);
	if (!image->core_source)
		return image->reason ? 0 : vmlinux_address_of(image, name);

	u64 address = kallsyms_address_of(image->core_source->table, name);

	return address ? address + image->core_source->shift : 0;
}
