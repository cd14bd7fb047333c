#include "formats/kernel/kallsyms.h"
#include "cli/cli.h"

struct kallsyms_arguments {
	const char *path;
};

static const struct cli_option options[] = {
	OPTION_STRING(0, "kallsyms", struct kallsyms_arguments, path, "FILE",
		      "look in this copy, not in the running kernel"),
	{},
};

static const struct kallsyms_symbol *find(const struct kallsyms *table,
					  const kallsyms_symbols *symbols, const char *name)
{
	vector_for_each(symbol, symbols) {
		if (strcmp(kallsyms_name(table, symbol), name) == 0)
			return symbol;
	}
	return NULL;
}

static void print_symbol(const struct kallsyms *table, const char *name, struct buffer *out)
{
	const struct kallsyms_symbol *symbol = find(table, &table->core, name);
	struct kallsyms_match match;
	bool has_size;

	buffer_printable(out, name);
	if (symbol) {
		has_size = kallsyms_find_core(table, symbol->address, &match);
		buffer_string(out, ": [kernel] [kernel.kallsyms]");
	} else if ((symbol = find(table, &table->loaded, name))) {
		has_size = kallsyms_find_loaded(table, symbol->address, 0, &match);
		/* perf has the module's name and then its file, of which kallsyms says nothing. */
		for (int column = 0; column < 2; column++) {
			buffer_string(out, column ? " [" : ": [");
			buffer_printable(out, kallsyms_owner_name(table, symbol));
			buffer_char(out, ']');
		}
	} else {
		buffer_string(out, ": not found\n");
		return;
	}

	u64 start = symbol->address, end = has_size ? match.start + match.size : start;

	buffer_printf(out, " %#" PRIx64 "-%#" PRIx64 " (%#" PRIx64 "-%#" PRIx64 ")\n", start, end,
		      start, end);
}

static struct error *run(struct cli *cli, int argc, char **argv)
{
	CLEANUP(kallsyms_reader_deinit) struct kallsyms_reader reader = {};
	CLEANUP(kallsyms_deinit) struct kallsyms table = {};
	CLEANUP(buffer_deinit) struct buffer text = {};
	struct kallsyms_arguments arguments = { RUNNING_KALLSYMS };

	TRY(options_parse(&kallsyms_command, &arguments, &argc, &argv));
	if (!argc)
		return error_create(ERROR_USAGE, "expected the name of a symbol");
	TRY(kallsyms_reader_open(&reader, arguments.path, true));
	TRY(kallsyms_read(&table, &reader, (struct kallsyms_limits){}));
	if (kallsyms_is_restricted(&table))
		return error_create(
			ERROR_UNSUPPORTED,
			"%s hides its addresses; read it as root, or lower kernel.kptr_restrict",
			arguments.path);
	if (!table.core.count && !table.loaded.count)
		return error_create(ERROR_UNSUPPORTED, "%s lists no symbols", arguments.path);
	for (int i = 0; i < argc; i++)
		print_symbol(&table, argv[i], &text);
	return cli_flush(cli, &text);
}

const struct command kallsyms_command = {
	.name = "kallsyms",
	.summary = "Print where the running kernel has these symbols",
	.usage = "[OPTION...] NAME...",
	.options = options,
	.takes_operands = true,
	.run = run,
};
