/* The file in which a runtime describes its code, sought when it is first needed. */
#pragma once

#include "base/once.h"
#include "symbols/catalog.h"

/* The first member of every OBJECT_JIT: a perf map or a jitdump. */
struct jit_file {
	struct object object;
	s32 pid;
	u64 born; /* on the samples' clock; 0 if the process ran before the recording */
	bool is_dump;

	/* Set by jit_file_find(). */
	struct once found;
	char *path;		    /* NULL if there is none */
	enum unknown_reason reason; /* if so, why */
};

/* Looks once, on any thread. False if no file passes the rule of evidence. */
bool jit_file_find(struct jit_file *file);

/* Notes that the file that was found could not be read, and consumes the error. */
void jit_file_note_error(struct jit_file *file, struct error *error);

/* The path of the file behind an OBJECT_JIT, or NULL. */
const char *jit_object_path(struct object *object);
