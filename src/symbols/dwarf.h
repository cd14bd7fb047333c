/*
 * Inline frames and source lines from DWARF 2 to 5, with dwz, .dwo and .dwp files. A unit is
 * decoded when an address first falls into it. Any thread may look up, and different units decode
 * in parallel. Damaged DWARF gives fewer frames and a message in the log, never an error.
 */
#pragma once

#include "formats/dwarf/locals.h"
#include "formats/elf/elf_file.h"
#include "store/used_file.h"
#include "symbols/object.h"

struct dwarf;

/*
 * Reads next to nothing yet. Borrows `file`, which has passed the rule of evidence for `object`;
 * the object gives the options, and hears of the search for further files. NULL without memory.
 */
struct dwarf *dwarf_create(struct object *object, struct elf_file *file);
void dwarf_destroy(struct dwarf *dwarf);

/* As object_ops.find_source, for an address as the file was linked. */
void dwarf_find_source(struct dwarf *dwarf, u64 address, source_frames *frames);

/*
 * These tell folded functions apart. Their names are demangled and without parameters, whatever the
 * options say, and NULL if not known: the physical function at an address, and the function that
 * the source calls where a call returns to an address.
 */
const char *dwarf_function_at(struct dwarf *dwarf, u64 address);
const char *dwarf_find_callee(struct dwarf *dwarf, u64 return_address);

/* Whether a function of that plain name has a body of its own. The first call reads all units. */
bool dwarf_defines_function(struct dwarf *dwarf, const char *name);

/* Where the source declares a function or a variable. What is not known is NULL or 0. */
struct source_declaration {
	const char *name; /* without scope or parameters */
	const char *file;
	u32 line;
	u64 address; /* of a function, if its code is one piece */
};

/* What a symbolizer tells of a frame, beyond what a profile needs. */
struct source_detail {
	u32 column, discriminator; /* if the options ask for them */
	bool has_linkage_name;
	bool is_approximate;   /* the line is that of earlier code */
	const char *directory; /* of the compilation */
	struct source_declaration function;
};

/* One for each of the frames. */
struct source_details {
	bool with_declarations; /* these take longer to find */
	bool skips_line_zero;	/* code of line zero gets the last line before it */
	VECTOR(struct source_detail) list;
};

/* The same, and appends each frame's detail unless `details` is NULL. */
void dwarf_find_details(struct dwarf *dwarf, u64 address, source_frames *frames,
			struct source_details *details);

/* The variable that starts at an address. The first call reads all units. */
struct source_declaration dwarf_find_variable(struct dwarf *dwarf, u64 address);

struct source_local {
	const char *function; /* without scope or parameters */
	struct source_declaration declaration;
	struct frame_slot slot;
};

typedef VECTOR(struct source_local) source_locals;

/* Appends the parameters and variables of the innermost call at an address, and all below. */
void dwarf_find_locals(struct dwarf *dwarf, u64 address, source_locals *found);

/* The address that stands for a place in a section of a relocatable file. */
bool dwarf_section_address(const struct dwarf *dwarf, const char *name, u64 offset, u64 *address);

/* As dwarf_find_source(), in a section of a relocatable file, such as a kernel module. */
void dwarf_find_source_in_section(struct dwarf *dwarf, const char *name, u64 offset,
				  source_frames *frames);

/* Finds all the dwz, .dwp and .dwo files that the DWARF refers to, and visits each. */
MUST_CHECK struct error *dwarf_visit_companions(struct dwarf *dwarf, used_file_visitor *visit,
						void *context);
