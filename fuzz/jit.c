/* What JIT compilers write: jitdumps, with their lines and unwind tables, and perf maps. */
#include "base/text.h"
#include "formats/jitdump/jitdump.h"
#include "fuzz.h"
#include "symbols/jit/perf_map.h"
#include "unwind/cfi.h"

/* Above every kernel's limit, so that no process has it. */
#define PID 99999999
#define MAP_NAME "perf-99999999.map"

static void read_code(const struct jitdump *dump, const struct jit_code *code)
{
	struct loose_frames frames = { code->eh_frame, code->offset + jit_code_padded_size(code),
				       ARCH_X86_64, dump->swap };
	struct jit_lines lines = jit_lines_open(dump, code);
	struct buffer files = {};
	struct rule rule = {};
	struct fde fde;

	fuzz_touch(code->name);
	for (struct jit_line line; jit_lines_next(&lines, &line); files.size = 0)
		buffer_append(&files, line.file.data, line.file.size);
	buffer_deinit(&files);
	if (loose_frames_find(&frames, code->offset + code->size / 2, &fde))
		cfi_compile(&unwind_x86_64, &fde, code->offset + code->size / 2, &rule);
}

static bool read_dump(struct bytes input)
{
	struct jitdump dump = {};

	fuzz_accepted(jitdump_parse(input, &dump));
	vector_for_each(code, &dump.codes)
		read_code(&dump, code);

	bool has_code = dump.codes.count;

	jitdump_deinit(&dump);
	return has_code;
}

static void read_map(struct bytes input)
{
	struct catalog *catalog = fuzz_catalog();
	struct text text = text_from_file(input), line;
	struct recording recording = {};
	struct object *map;
	u64 address = 0;

	catalog->recording = &recording;
	fuzz_save(MAP_NAME, input);
	fuzz_require(perf_map_get(catalog, &(struct perf_map_owner){ .pid = PID }, &map));
	fuzz_probe(map, address);
	while (text_next_line(&text, &line, NULL)) {
		if (text_hex(&line, &address))
			fuzz_probe(map, address);
	}
	catalog_destroy(catalog);
}

void fuzz(struct bytes input)
{
	if (!read_dump(input))
		read_map(input);
}
