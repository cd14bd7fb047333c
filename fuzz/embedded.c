/* The symbols that simpleperf and hiperf put in a recording. */
#include "symbols/embedded.h"
#include "fuzz.h"

/* The file that the seeds describe. */
#define PATH "/system/lib64/libdemo.so"

static void look_up(const struct embedded_file *file)
{
	vector_for_each(symbol, &file->table.symbols) {
		struct symbol_match match = {};

		symbol_table_match(&file->table, symbol->start + symbol->size / 2, &match);
		fuzz_touch(match.name);
	}
}

void fuzz(struct bytes input)
{
	struct recording *recording;
	struct catalog *catalog;

	if (!fuzz_accepted(recording_open(fuzz_save("perf.data", input),
					  &(struct recording_options){}, &recording)))
		return;
	fuzz_require(catalog_create(&(struct symbol_options){}, recording, &catalog));

	const struct embedded_file *file = embedded_find(catalog, PATH);

	if (file)
		look_up(file);
	catalog_destroy(catalog);
	recording_close(recording);
}
