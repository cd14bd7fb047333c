#include "symbols/demangle.h"

#include <libiberty/demangle.h>
#include <setjmp.h>

#include "base/text.h"
#include "symbols/demangle_d.h"

/* libiberty's own guard refuses C++ names beyond 1,024 bytes, which real programs have. */
#define LONGEST_CXX_NAME (8 * KIB)
/* Back references let a short name expand without end. */
#define LONGEST_RESULT (64 * KIB)

#define OCAML_PREFIX "caml"
#define ESCAPE_LENGTH (sizeof("$XX") - 1)

struct demangled_text {
	struct buffer *buffer;
	size_t start;
	jmp_buf too_long;
};

static void collect(const char *text, size_t length, void *context)
{
	struct demangled_text *sink = context;

	if (sink->buffer->failed || sink->buffer->size - sink->start + length > LONGEST_RESULT)
		longjmp(sink->too_long, 1);
	buffer_append(sink->buffer, text, length);
}

/* The callback forms, as the others exit when memory runs out. */
static bool run(int (*demangler)(const char *, int, demangle_callbackref, void *), const char *name,
		int flags, struct buffer *readable)
{
	struct demangled_text sink = { .buffer = readable, .start = readable->size };

	if (!setjmp(sink.too_long)) {
		if (demangler(name, flags, collect, &sink) && readable->size > sink.start)
			return true;
	}
	readable->size = sink.start;
	return false;
}

static bool demangle_cxx(const char *name, enum demangling style, struct buffer *readable)
{
	int flags = DMGL_NO_RECURSE_LIMIT;

	if (strlen(name) > LONGEST_CXX_NAME)
		return false;
	if (style == DEMANGLE_NAMES)
		return run(cplus_demangle_v3_callback, name, flags, readable);

	const char *version = strchrnul(name, '@');
	AUTO_FREE char *bare = strndup(name, version - name);

	if (!bare ||
	    !run(cplus_demangle_v3_callback, bare, flags | DMGL_PARAMS | DMGL_ANSI, readable))
		return false;
	buffer_string(readable, version);
	return true;
}

static bool is_ocaml(const char *name)
{
	return starts_with(name, OCAML_PREFIX) && name[strlen(OCAML_PREFIX)] >= 'A' &&
	       name[strlen(OCAML_PREFIX)] <= 'Z';
}

/* The byte that "$XX" stands for, or -1. */
static int escaped_byte(const char *at)
{
	if (at[0] != '$' || hex_digit(at[1]) < 0 || hex_digit(at[2]) < 0)
		return -1;
	return hex_digit(at[1]) << 4 | hex_digit(at[2]);
}

/* Only punctuation and whole UTF-8 characters are ever escaped: "$add" is none of them. */
static size_t count_escapes(const char *at)
{
	int first = escaped_byte(at);
	size_t count = first >= 0xf0 ? 4 : first >= 0xe0 ? 3 : 2;

	if (first >= ' ' && first <= '~')
		return 1;
	if (first < 0xc2 || first > 0xf4)
		return 0;
	for (size_t i = 1; i < count; i++) {
		if (escaped_byte(at + i * ESCAPE_LENGTH) >> 6 != 2)
			return 0;
	}
	return count;
}

/*
 * OCaml writes "$XX" for a byte that an assembler would refuse, and separates the parts of a name
 * by "__", "." or "$". Where it separates by "$", newer versions write "$$XX".
 */
static void unescape_ocaml(const char *name, struct buffer *readable)
{
	bool is_doubled = strstr(name, "$$");

	for (const char *at = name + strlen(OCAML_PREFIX); *at;) {
		size_t count =
			is_doubled ? *at == '$' && escaped_byte(at + 1) > 0 : count_escapes(at);

		if (count) {
			for (at += is_doubled; count--; at += ESCAPE_LENGTH)
				buffer_char(readable, (char)escaped_byte(at));
		} else if (starts_with(at, "__") || *at == '$') {
			buffer_char(readable, '.');
			at += *at == '$' ? 1 : 2;
		} else {
			buffer_char(readable, *at++);
		}
	}
}

/* A JVM's agent writes the descriptors of class and method: "Ljava/lang/Math;abs(I)I". */
static bool is_java(const char *name)
{
	const char *class_end = name[0] == 'L' ? strchr(name, ';') : NULL;
	const char *parameters = class_end ? strchr(class_end, '(') : NULL;

	return parameters && strchr(parameters, ')');
}

/* Appends one type, and returns what follows it; NULL if it is malformed. */
static const char *append_java_type(const char *at, struct buffer *readable)
{
	static const char letters[] = "BCDFIJSZ";
	static const char *const primitives[] = { "byte", "char", "double", "float",
						  "int",  "long", "short",  "boolean" };
	size_t dimensions = strspn(at, "[");

	at += dimensions;
	if (*at == 'L' && strchr(at, ';')) {
		while (*++at != ';')
			buffer_char(readable, *at == '/' ? '.' : *at);
	} else if (*at && strchr(letters, *at)) {
		buffer_string(readable, primitives[strchr(letters, *at) - letters]);
	} else {
		return NULL;
	}
	while (dimensions--)
		buffer_string(readable, "[]");
	return at + 1;
}

static bool spell_out_java(const char *name, struct buffer *readable)
{
	size_t start = readable->size;
	const char *method = strchr(name, ';') + 1, *first = strchr(method, '(') + 1, *at = first;

	append_java_type(name, readable);
	/* As in perf, no dot comes before <init>. */
	buffer_printf(readable, "%s%.*s", *method == '<' ? "" : ".", (int)(first - method), method);
	while (at && *at != ')') {
		if (at != first)
			buffer_string(readable, ", ");
		at = append_java_type(at, readable);
	}
	if (at)
		buffer_char(readable, ')');
	else
		readable->size = start;
	return at;
}

/*
 * A legacy name has a hash as its last part. This spares the demangler a pass over long C++ names.
 */
static bool may_be_rust(const char *name)
{
	return starts_with(name, "_R") || strstr(name, "17h");
}

bool may_be_mangled(const char *name)
{
	return starts_with(name, "_Z") || starts_with(name, "_R") ||
	       starts_with(name, "_GLOBAL_") || is_ocaml(name) || is_java(name) || is_d_name(name);
}

bool demangle(const char *name, enum demangling style, struct buffer *readable)
{
	if (style == DEMANGLE_NOTHING || !may_be_mangled(name))
		return false;
	if (is_java(name))
		return spell_out_java(name, readable);
	if (is_d_name(name))
		return demangle_d(name, style == DEMANGLE_PARAMETERS, readable);
	if (is_ocaml(name)) {
		unescape_ocaml(name, readable);
		return true;
	}
	/* Rust first: its legacy names are also valid C++ names. */
	return (may_be_rust(name) && run(rust_demangle_callback, name, 0, readable)) ||
	       demangle_cxx(name, style, readable);
}
