/*
 * libiberty's demangler for D builds its result in memory, and cannot be stopped on the way. Back
 * references let a short name expand without end, so we bound the result before we call it.
 */
#include "symbols/demangle_d.h"

#include <ctype.h>
#include <libiberty/demangle.h>
#include <setjmp.h>

#define LONGEST_NAME (4 * KIB)
/* The bound is generous: real names expand to a small part of it. */
#define LARGEST_BOUND (4 * MIB)
#define LETTERS 26

static _Thread_local jmp_buf on_lack_of_memory;

/* These take the place of libiberty's own, which exit. What the demangler holds then is lost. */
void *xrealloc(void *block, size_t size)
{
	block = realloc(block, MAX(size, 1));
	if (!block)
		longjmp(on_lack_of_memory, 1);
	return block;
}

void *xmalloc(size_t size)
{
	return xrealloc(NULL, size);
}

/* NULL if it is not well formed, and if memory runs out, which marks `readable` as failed. */
static char *run_demangler(const char *name, struct buffer *readable)
{
	if (!setjmp(on_lack_of_memory))
		return dlang_demangle(name, DMGL_DLANG);
	readable->failed = true;
	return NULL;
}

bool is_d_name(const char *name)
{
	return starts_with(name, "_D") && (isdigit((u8)name[2]) || !strcmp(name, "_Dmain"));
}

/* How far the reference after a "Q" leads back: a number in letters, of which the last is small. */
static size_t reference_distance(const char *at)
{
	size_t distance = 0;

	for (; *at >= 'A' && *at <= 'Z' && distance < LONGEST_NAME; at++)
		distance = distance * LETTERS + (*at - 'A');
	return *at >= 'a' && *at <= 'z' ? distance * LETTERS + (*at - 'a') : 0;
}

/* A reference repeats an identifier, or a type that ends before the reference does. */
static bool expands_in_proportion(const char *name, size_t length)
{
	u32 bound_before[LONGEST_NAME + 1] = {};

	for (size_t i = 0; i < length; i++) {
		size_t distance = name[i] == 'Q' ? reference_distance(name + i + 1) : 0;
		u32 bound = 1;

		if (distance && distance <= i)
			bound += isdigit((u8)name[i - distance]) ?
					 MIN(strtoul(name + i - distance, NULL, 10), length) :
					 bound_before[i] - bound_before[i - distance];
		bound_before[i + 1] = bound_before[i] + bound;
		if (bound_before[i + 1] > LARGEST_BOUND)
			return false;
	}
	return true;
}

/* "a.f!(int).f(char) const" ends before "(char)". */
static size_t length_without_parameters(const char *text)
{
	const char *at = strrchr(text, ')');

	if (!at || (at[1] && at[1] != ' '))
		return strlen(text);
	for (size_t depth = 0; at > text; at--) {
		depth += (*at == ')') - (*at == '(');
		if (!depth)
			break;
	}
	return at == text || at[-1] == '!' ? strlen(text) : (size_t)(at - text);
}

bool demangle_d(const char *name, bool with_parameters, struct buffer *readable)
{
	/* GCC's copies of a function end in ".part.0" or the like, which is left out as in C++. */
	size_t length = strcspn(name, ".@");

	if (length > LONGEST_NAME || !expands_in_proportion(name, length))
		return false;

	AUTO_FREE char *bare = strndup(name, length);
	AUTO_FREE char *text = bare ? run_demangler(bare, readable) : NULL;

	if (!text)
		return false;
	buffer_append(readable, text,
		      with_parameters ? strlen(text) : length_without_parameters(text));
	if (with_parameters)
		buffer_string(readable, name + length);
	return true;
}
