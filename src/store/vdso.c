#include "store/vdso.h"

#include <link.h>
#include <sys/auxv.h>

struct error *vdso_open_running(struct elf_file **file)
{
	const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);

	if (!header)
		return error_create(ERROR_NOT_FOUND, "[vdso]: this process has none");

	/* The kernel maps the whole file, which ends with its section headers. */
	size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;

	return elf_file_open_memory((struct bytes){ (const u8 *)header, size }, "[vdso]", file);
}
