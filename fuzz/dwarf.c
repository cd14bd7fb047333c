/* Inline frames and source lines, in linked and in relocatable files. */
#include "symbols/dwarf.h"
#include "fuzz.h"

struct probe {
	struct dwarf *dwarf;
	bool relocatable;
};

static void find_source(void *context, const struct elf_section *section, u64 offset)
{
	const struct probe *probe = context;
	source_frames frames = {};
	AUTO_FREE source_locals found = {};

	if (probe->relocatable)
		dwarf_find_source_in_section(probe->dwarf, section->name, offset, &frames);
	else
		dwarf_find_source(probe->dwarf, section->address + offset, &frames);
	vector_for_each(frame, &frames) {
		fuzz_touch(frame->function);
		fuzz_touch(frame->file);
	}
	vector_deinit(&frames);
	dwarf_find_locals(probe->dwarf, section->address + offset, &found);
	vector_for_each(local, &found)
		fuzz_touch(local->declaration.name);
	fuzz_touch(dwarf_function_at(probe->dwarf, section->address + offset));
	fuzz_touch(dwarf_find_callee(probe->dwarf, section->address + offset));
}

void fuzz(struct bytes input)
{
	struct elf_file *file;

	/* A seed with split DWARF is its own .dwp file. */
	fuzz_save("app.dwp", input);
	if (!fuzz_accepted(elf_file_open_memory(input, "/app", &file)))
		return;

	struct catalog *catalog = fuzz_catalog();
	struct probe probe = { dwarf_create(fuzz_file_object(catalog, file->path), file),
			       file->type == ET_REL };

	fuzz_visit_code(file, find_source, &probe);
	fuzz_touch(dwarf_find_variable(probe.dwarf, file->entry).file);
	dwarf_defines_function(probe.dwarf, "first");
	dwarf_destroy(probe.dwarf);
	catalog_destroy(catalog);
	elf_file_close(file);
}
