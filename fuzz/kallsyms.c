/* The kernel's lists: kallsyms, from memory and as a stream, and /proc/modules. */
#include "formats/kernel/kallsyms.h"
#include "formats/kernel/module_list.h"
#include "fuzz.h"

static void look_up(const struct kallsyms *table, u64 address)
{
	struct kallsyms_match match;

	if (kallsyms_find_core(table, address, &match))
		fuzz_touch(match.name);
	if (kallsyms_find_loaded(table, address, 0, &match) ||
	    kallsyms_find_loaded(table, address, UINT64_MAX, &match)) {
		fuzz_touch(match.name);
		kallsyms_module(table, match.owner);
	}
}

static void search(const struct kallsyms *table)
{
	kallsyms_address_of(table, "_text");
	look_up(table, 0);
	vector_for_each(symbol, &table->core)
		look_up(table, symbol->address + 1);
	vector_for_each(symbol, &table->loaded)
		look_up(table, symbol->address + 1);
}

static void read_symbols(struct bytes input)
{
	struct kallsyms parsed = {}, streamed = {};
	struct kallsyms_reader reader = {};

	if (fuzz_accepted(kallsyms_parse(&parsed, input)))
		search(&parsed);
	fuzz_require(kallsyms_reader_open(&reader, fuzz_save("kallsyms", input), false));
	if (fuzz_accepted(kallsyms_read(&streamed, &reader, (struct kallsyms_limits){})))
		search(&streamed);
	kallsyms_reader_deinit(&reader);
	kallsyms_deinit(&streamed);
	kallsyms_deinit(&parsed);
}

static void read_modules(struct bytes input)
{
	struct module_list list = {};
	struct buffer names = {};

	if (fuzz_accepted(module_list_parse(&list, input, "modules"))) {
		vector_for_each(module, &list.modules)
			module_name_from_path(module->name, &names);
	}
	buffer_deinit(&names);
	module_list_deinit(&list);
}

void fuzz(struct bytes input)
{
	read_symbols(input);
	read_modules(input);
}
