/* One of the files that name an object's addresses, for those who save them. */
#pragma once

#include "formats/elf/elf_file.h"

enum file_role {
	ROLE_BINARY,
	ROLE_DEBUG,	 /* a separate file with symbols or DWARF */
	ROLE_SUPPLEMENT, /* made by dwz; it has an ID, and so an entry, of its own */
	ROLE_PACKAGE,	 /* .dwp */
	ROLE_SPLIT_UNIT, /* .dwo */
};

/* Valid during the visit. */
struct used_file {
	enum file_role role;
	const struct elf_file *file;
	/* For the last two roles: its name in the object's cache entry. Else NULL. */
	const char *member;
	/* For a supplement: the ID that refers to it, which in DWARF 5 is no build ID. */
	struct build_id id;
};

typedef struct error *used_file_visitor(void *context, const struct used_file *used);
