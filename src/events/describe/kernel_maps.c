#include "events/describe/kernel_maps.h"

#include <sys/mman.h>

#include "events/host/system_file.h"
#include "formats/kernel/kallsyms_reader.h"
#include "store/origin.h"

/* Where addresses are shown at all, one that is not zero comes within this many lines. */
#define MOST_ZERO_ADDRESSES 4096

static const struct mmap_record kernel_mapping = {
	.pid = KERNEL_PID,
	.protection = PROT_READ | PROT_EXEC,
	.flags = MAP_PRIVATE,
};

/* From the start of its code to the end of its data, or 0. Far cheaper than finding _etext. */
static u64 image_size(void)
{
	CLEANUP(arena_deinit) struct arena arena = {};
	struct text rest = text_from_string(system_text(&arena, "/proc/iomem") ?: ""), line;
	struct text first, last;
	u64 start = 0, end = 0;

	while (text_next_line(&rest, &line, NULL)) {
		if (!text_next_field(&line, '-', &first) || !text_next_field(&line, ':', &last))
			continue;
		if (text_equals(text_trim(line), "Kernel code"))
			text_hex(&first, &start);
		else if (text_equals(text_trim(line), "Kernel data"))
			text_hex(&last, &end);
	}
	return end > start && end - start < GIB ? end + 1 - start : 0;
}

static struct error *find_text(struct mmap_record *mapping)
{
	CLEANUP(kallsyms_reader_deinit) struct kallsyms_reader reader = {};
	struct kallsyms_line line;
	size_t zeros = 0;

	TRY(kallsyms_reader_open(&reader, RUNNING_KALLSYMS, false));
	while (zeros < MOST_ZERO_ADDRESSES) {
		TRY(kallsyms_reader_next(&reader, &line));
		if (!text_length(line.name))
			break;
		zeros += !line.address;
		if (mapping->path && mapping->length && line.address > mapping->start)
			break;
		if (text_equals(line.name, "_text")) {
			mapping->path = "[kernel.kallsyms]_text";
			mapping->start = line.address;
		} else if (text_equals(line.name, "_stext") && !mapping->path) {
			mapping->path = "[kernel.kallsyms]_stext";
			mapping->start = line.address;
		} else if (text_equals(line.name, "_etext") && !mapping->length) {
			mapping->length = line.address - mapping->start;
		}
	}
	return NULL;
}

bool kernel_text_mapping(const struct host *host, struct mmap_record *mapping)
{
	*mapping = kernel_mapping;
	mapping->length = image_size();
	mapping->build_id = running_kernel_id();
	error_destroy(find_text(mapping));
	mapping->page_offset = mapping->start;
	/* On s390 the kernel has an address space of its own, and may well start at zero. */
	return mapping->path && mapping->length && (mapping->start || host->arch == ARCH_S390X);
}

static bool add_module_file(struct module_files *files, const char *folder, struct text place)
{
	CLEANUP(buffer_deinit) struct buffer name = {};
	const char *path = arena_format(&files->arena, "%s%.*s", *place.at == '/' ? "" : folder,
					(int)text_length(place), place.at);

	if (!path || !vector_reserve(&files->paths, files->paths.count + 1))
		return false;
	module_name_from_path(path, &name);

	u32 number = interner_add(&files->names, name.data, name.size);

	if (number == files->paths.count)
		files->paths.items[files->paths.count++] = path;
	return number != INTERNER_NONE;
}

static void read_module_files(struct module_files *files, const char *release)
{
	CLEANUP(arena_deinit) struct arena arena = {};
	const char *folder = arena_format(&arena, "/lib/modules/%s/", release);
	const char *lines = folder ? system_text(&arena, "%smodules.dep", folder) : NULL;
	struct text rest = text_from_string(lines ?: ""), line, place;

	files->read = true;
	while (text_next_line(&rest, &line, NULL) && text_next_field(&line, ':', &place) &&
	       add_module_file(files, folder, place))
		continue;
}

void module_files_deinit(struct module_files *files)
{
	interner_deinit(&files->names);
	vector_deinit(&files->paths);
	arena_deinit(&files->arena);
}

void kernel_read_modules(struct module_list *list)
{
	error_destroy(module_list_read(list, RUNNING_MODULES));
	if (list->modules.count && !list->modules.items[0].address)
		list->modules.count = 0;
}

/* On s390 a module begins with its GOT and PLT, and perf has its mapping begin after them. */
static u64 module_start(const struct host *host, const struct loaded_module *module)
{
	CLEANUP(arena_deinit) struct arena arena = {};
	u64 address;

	if (host->arch != ARCH_S390X)
		return module->address;

	struct text text = text_from_string(
		system_text(&arena, "/sys/module/%s/sections/.text", module->name) ?: "");

	return text_hex(&text, &address) && address - module->address < module->size ?
		       address :
		       module->address;
}

bool kernel_module_mapping(const struct host *host, struct module_files *files,
			   const struct module_list *list, const struct loaded_module *module,
			   struct mmap_record *mapping)
{
	u64 end = module->address + module->size;

	if (!files->read)
		read_module_files(files, host->release);
	/* The size counts data that may lie elsewhere. */
	if (module != vector_last(&list->modules))
		end = MIN(end, module[1].address);

	u32 number = interner_find(&files->names, module->name, strlen(module->name));

	*mapping = kernel_mapping;
	mapping->start = module_start(host, module);
	mapping->length = end - mapping->start;
	mapping->build_id = running_module_build_id(module->name);
	mapping->path = number != INTERNER_NONE ? files->paths.items[number] :
						  arena_format(&files->arena, "[%s]", module->name);
	return mapping->path;
}
