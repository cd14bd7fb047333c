/*
 * This folder turns a place in an object into a name, source lines and code. The readers in
 * formats/ give it values, and the store gives it the files that may be trusted; what is left for
 * it is to choose, among all that those say, the one name that is right, or to say why there is
 * none.
 *
 * An object is anything that code is mapped from: a file, the vdso, the kernel, a module, a BPF
 * program, JIT code. One object serves every process that maps it, and the catalog (catalog.h)
 * holds all those of a recording. Its identity is fixed at birth; all else is loaded on first use,
 * once, so any thread may call anything here. An `offset` is an address less its mapping's start,
 * plus the mapping's own offset: for a file, the position in it.
 *
 * Each kind of object answers the same few questions, those of struct object_ops. file_object.h
 * does so for programs and libraries, with the sources of names that elf/ gathers; kernel/ for the
 * image, its modules and BPF programs; and jit/ for perf maps and jitdumps. embedded.h has the
 * symbols that a recording itself carries. They share symbol_table.h, which finds the symbol at an
 * address and chooses among aliases; folded.h, for functions that have one copy of their code;
 * demangle.h; and dwarf.h, for lines and inline frames.
 */
#pragma once

#include <stdatomic.h>

#include "base/build_id.h"
#include "base/error.h"
#include "base/vector.h"
#include "store/store.h"
#include "store/unknown.h"

struct catalog;
struct object;

struct symbol_match {
	enum unknown_reason reason; /* UNKNOWN_NONE if there is a name */
	bool is_data;
	bool is_ambiguous; /* the name is one of several that share the code; see folded.h */
	const char *name;  /* demangled as the options ask; lives as long as the object */
	u64 offset;	   /* from the start of the symbol */
	u64 size;	   /* of the symbol */
	/* The object to show, if not the one asked: a module that only kallsyms knows of. */
	struct object *owner;
};

struct source_frame {
	const char *function; /* demangled; NULL if not known */
	const char *file;     /* the full path; NULL if not known */
	u32 line;
	const u8 *checksum; /* the MD5 of the file as it was compiled; NULL if not known */
};

/* Innermost first. The last is the physical function, and the others were inlined into it. */
typedef VECTOR(struct source_frame) source_frames;

/* So many bytes below an address, and above it. */
struct margins {
	u64 below, above;
};

/* Keeps the side of `boundary` that `address` is on. The boundary itself is on the upper one. */
static inline void margins_cut(struct margins *margins, u64 address, u64 boundary)
{
	if (boundary <= address)
		margins->below = MIN(margins->below, address - boundary);
	else
		margins->above = MIN(margins->above, boundary - address - 1);
}

static inline void margins_cut_range(struct margins *margins, u64 address, u64 start, u64 size)
{
	margins_cut(margins, address, start);
	margins_cut(margins, address, start + size);
}

enum range_kind {
	/* All its bytes have one match, but for the offset in the symbol. */
	RANGE_UNIFORM,
	RANGE_MIXED,
	RANGE_NONE, /* no other offset of the object is worth asking about, either */
};

/* All but find_symbol may be NULL. */
struct object_ops {
	void (*find_symbol)(struct object *object, u64 offset, struct symbol_match *match);
	/* Appends nothing where nothing is known. Strings live as long as the object. */
	void (*find_source)(struct object *object, u64 offset, source_frames *frames);
	size_t (*read_code)(struct object *object, u64 offset, void *code, size_t size);
	const char *(*display_name)(struct object *object);
	void (*deinit)(struct object *object);
	const char *(*file_position)(struct object *object, u64 *offset);
	const char *(*find_callee)(struct object *object, u64 return_offset);
	bool (*match_callee)(struct object *object, u64 offset, const char *callee,
			     struct symbol_match *match);
	void (*prefetch_symbol)(struct object *object, u64 offset, unsigned int step);
	enum range_kind (*find_range)(struct object *object, u64 offset, bool with_source,
				      struct margins *margins);
};

/* The first member of each kind's own struct. */
struct object {
	struct object_identity identity;
	const struct object_ops *ops;
	struct catalog *catalog;
	u32 index;	     /* dense in its catalog; its order must not show in output */
	atomic_uint loaders; /* threads in a first look-up; see catalog_note_loading() */

	/* Written while loading; read them only when no thread is resolving. */
	bool unverified;     /* named from a file that nothing proves or disproves */
	bool has_moved_text; /* the user has heard that its code ran from a copy */
	struct attempt *attempts;
};

static inline void object_find_symbol(struct object *object, u64 offset, struct symbol_match *match)
{
	*match = (struct symbol_match){};
	object->ops->find_symbol(object, offset, match);
}

/*
 * Finding a symbol takes a few reads, each of which needs the one before and may miss the CPU's
 * cache. This starts one of them, so that those for many offsets can overlap. It loads nothing.
 */
#define SYMBOL_PREFETCH_STEPS 4

static inline void object_prefetch_symbol(struct object *object, u64 offset, unsigned int step)
{
	if (object->ops->prefetch_symbol)
		object->ops->prefetch_symbol(object, offset, step);
}

/* Narrows the margins around the offset. Where source is asked for, a uniform range has none. */
static inline enum range_kind object_find_range(struct object *object, u64 offset, bool with_source,
						struct margins *margins)
{
	if (!object->ops->find_range)
		return RANGE_NONE;
	return object->ops->find_range(object, offset, with_source, margins);
}

static inline void object_find_source(struct object *object, u64 offset, source_frames *frames)
{
	if (object->ops->find_source)
		object->ops->find_source(object, offset, frames);
}

/* Whom the source calls, where a call returns to that offset. NULL if that is not known. */
static inline const char *object_find_callee(struct object *object, u64 return_offset)
{
	return object->ops->find_callee ? object->ops->find_callee(object, return_offset) : NULL;
}

/*
 * For an ambiguous match at `offset`: true, with the name set, if the callee is a function there.
 */
static inline bool object_match_callee(struct object *object, u64 offset, const char *callee,
				       struct symbol_match *match)
{
	return object->ops->match_callee &&
	       object->ops->match_callee(object, offset, callee, match);
}

/* Copies up to `size` bytes of verified code, and returns how many. */
static inline size_t object_read_code(struct object *object, u64 offset, void *code, size_t size)
{
	return object->ops->read_code ? object->ops->read_code(object, offset, code, size) : 0;
}

/* What `script` prints in parentheses. May load the object. */
static inline const char *object_display_name(struct object *object)
{
	return object->ops->display_name ? object->ops->display_name(object) :
					   object->identity.path;
}

/*
 * For a kernel or module, which perf shows by a name: the file that stands for it, or NULL. Turns
 * an offset of the object into one that tools can use with that file.
 */
static inline const char *object_file_position(struct object *object, u64 *offset)
{
	return object->ops->file_position ? object->ops->file_position(object, offset) : NULL;
}

/* What `report` prints and --dsos matches: the base name, or "[module]". Appends to `name`. */
struct buffer;
void object_short_name(struct object *object, struct buffer *name);

/* How the store is asked for the object's files. */
struct file_query object_query(struct object *object);

/* Notes a path that was tried. A NULL `refusal` means it was used. */
void object_note_attempt(struct object *object, const char *path, const char *refusal, ...)
	PRINTF_LIKE(3, 4);
