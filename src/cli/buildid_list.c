#include <errno.h>

#include "cli/input.h"
#include "cli/unused.h"
#include "formats/elf/elf_file.h"
#include "formats/kernel/kallsyms_reader.h"
#include "formats/kernel/module_list.h"
#include "store/cache/cache.h"
#include "store/origin.h"
#include "tools/build_ids/listing.h"

struct list_options {
	struct input input;
	bool with_hits, kernel, kernel_maps;
};

static const struct cli_option list_options[] = {
	OPTION_STRING('i', "input", struct list_options, input.path, "FILE",
		      "a recording or an ELF file: perf.data by default"),
	OPTION_FLAG('H', "with-hits", struct list_options, with_hits, "only objects with hits"),
	OPTION_FLAG('k', "kernel", struct list_options, kernel, "the running kernel's build ID"),
	OPTION_FLAG('m', "kernel-maps", struct list_options, kernel_maps,
		    "the running kernel and its modules, with their addresses"),
	OPTION_GROUP(struct list_options, input, input_options),
	{},
};

static struct error *print_id(const struct build_id *id, const char *owner, struct buffer *out)
{
	char text[BUILD_ID_TEXT_SIZE];

	if (!id->size)
		return error_create(ERROR_NOT_FOUND, "%s has no build ID", owner);
	buffer_printf(out, "%s\n", build_id_format(id, text));
	return NULL;
}

static void print_map(struct build_id id, u64 start, u64 end, struct buffer *out)
{
	char text[BUILD_ID_TEXT_SIZE];

	buffer_printf(out, "%s %16" PRIx64 " %16" PRIx64 " ", build_id_format(&id, text), start,
		      end);
}

/* From the start of its text to the end of its data, where the kernel lists that. */
static struct error *find_kernel_extent(u64 *start, u64 *end)
{
	CLEANUP(kallsyms_reader_deinit) struct kallsyms_reader reader = {};
	struct kallsyms_line line;

	TRY(kallsyms_reader_open(&reader, RUNNING_KALLSYMS, false));
	do {
		TRY(kallsyms_reader_next(&reader, &line));
		if (!*start &&
		    (text_equals(line.name, "_text") || text_equals(line.name, "_stext")))
			*start = line.address;
		if (text_equals(line.name, "_etext") || text_equals(line.name, "_edata"))
			*end = MAX(*end, line.address);
	} while (text_length(line.name) && !text_length(line.owner));
	return NULL;
}

static struct error *print_kernel_maps(struct buffer *out)
{
	CLEANUP(module_list_deinit) struct module_list list = {};
	u64 start = 0, end = 0;

	TRY(find_kernel_extent(&start, &end));
	print_map(running_kernel_id(), start, end, out);
	buffer_string(out, CACHE_KERNEL_NAME "\n");

	struct error *error = module_list_read(&list, RUNNING_MODULES);

	if (error && error->errnum != ENOENT)
		return error;
	error_destroy(error);
	vector_for_each(module, &list.modules) {
		print_map(running_module_build_id(module->name), module->address,
			  module->address + module->size, out);
		buffer_printf(out, "[%s]\n", module->name);
	}
	return NULL;
}

static struct error *print_recording(struct cli *cli, struct list_options *options,
				     struct buffer *out)
{
	CLEANUP(input_close) struct session *session = NULL;
	AUTO_FREE listing objects = {};

	cli->debuginfod_urls = NULL;
	options->input.session.itrace.disabled = true;
	TRY(input_open(cli, &options->input, &session));

	struct error *error = listing_take(session, options->with_hits, &objects);

	vector_for_each(object, &objects)
		listing_print_line(&object->id, object->name, out);
	return error;
}

static struct error *print(struct cli *cli, struct list_options *options, struct buffer *out)
{
	const char *path = options->input.path;
	struct build_id id;

	cli->quiet = options->input.quiet;
	if (options->kernel || options->kernel_maps)
		unused_options_warn(
			cli, options->kernel ? "input with-hits kernel-maps" : "input with-hits",
			"when the running kernel is listed");
	if (options->kernel) {
		id = running_kernel_id();
		return print_id(&id, "the running kernel", out);
	}
	if (options->kernel_maps)
		return print_kernel_maps(out);
	if (path && elf_probe_build_id(path, &id))
		return print_id(&id, path, out);
	return print_recording(cli, options, out);
}

static struct error *run(struct cli *cli, int argc, char **argv)
{
	CLEANUP(buffer_deinit) struct buffer out = {};
	struct list_options options = {};

	TRY(options_parse(&buildid_list_command, &options, &argc, &argv));

	struct error *error = print(cli, &options, &out);

	return error_first(cli_flush(cli, &out), error);
}

const struct command buildid_list_command = {
	.name = "buildid-list",
	.summary = "List the build IDs in a recording, an ELF file or the running kernel",
	.usage = "[OPTION...]",
	.options = list_options,
	.run = run,
};
