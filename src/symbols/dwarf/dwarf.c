/* SCAFFOLD */
#include "symbols/dwarf/dwarf.h"
#pragma GCC diagnostic ignored "-Wunused-parameter"
struct dwarf *dwarf_create(struct object *object, struct elf_file *file)
{
	return (void *)file;
}
void dwarf_destroy(struct dwarf *dwarf)
{
}
void dwarf_find_source(struct dwarf *dwarf, u64 address, source_frames *frames)
{
}
void dwarf_find_source_in_section(struct dwarf *dwarf, const char *section, u64 offset,
				  source_frames *frames)
{
}
struct error *dwarf_visit_companions(struct dwarf *dwarf,
				     struct error *(*visit)(void *context, enum companion kind,
							    const struct elf_file *file),
				     void *context)
{
	return NULL;
}
