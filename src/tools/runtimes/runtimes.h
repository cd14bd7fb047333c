/*
 * The language runtimes that perfsym knows: how to recognise each in a recording, and what makes it
 * tell the names of its functions. It is all one table, for `doctor`'s advice and for whatever
 * starts a program.
 *
 * A runtime is asked through its environment and never through its arguments. The environment also
 * reaches a runtime that a wrapper script starts, and needs no knowledge of the command line.
 */
#pragma once

#include "base/common.h"

enum runtime_id {
	RUNTIME_JAVA,
	RUNTIME_NODE,
	RUNTIME_DOTNET,
	RUNTIME_ERLANG,
	RUNTIME_PYTHON,
	RUNTIME_GO,
	RUNTIME_COUNT,
};

struct runtime_setting {
	const char *variable, *value;
	bool is_list; /* of flags, with spaces between them: the user's own stay */
};

#define RUNTIME_LIST_SIZE 4

/* Lists end with zeros. Any pointer but the first two may be NULL. */
struct runtime {
	const char *key; /* stable, for machine-readable output */
	const char *name;

	/* Patterns for the base names of its files, and how the names of its functions begin. */
	const char *files[RUNTIME_LIST_SIZE];
	const char *functions[RUNTIME_LIST_SIZE];
	const char *section; /* that the ELF files have into which it is linked */
	/* The path of generated code that is not anonymous memory. */
	const char *code_path;
	/*
	 * The function in which it interprets, if it is that and not generated code that samples
	 * hit.
	 */
	const char *interpreter;

	/* For names and whole frame pointer chains. Empty if it needs nothing. */
	struct runtime_setting settings[RUNTIME_LIST_SIZE];
	/* Besides those, where stacks are unwound because the runtime lacks frame pointers. */
	struct runtime_setting unwinding_settings[RUNTIME_LIST_SIZE];
	/* A pattern for the files that the settings leave in the working directory. */
	const char *litter;

	/* A launcher makes up its arguments, so those of a running process cannot start another. */
	bool has_launcher;
	/* The first version that heeds the settings, as runtime_version() counts; 0 for all. */
	unsigned int first_version;

	/* A shell command that asks a running process, whose ID goes wherever it says PID. */
	struct {
		const char *command;
		unsigned int first_version;
		bool names_the_past; /* else it serves only later recordings */
	} attach;
};

extern const struct runtime runtimes[RUNTIME_COUNT];

/* Each gives RUNTIME_COUNT for none. */
enum runtime_id runtime_of_file(const char *path);
enum runtime_id runtime_of_function(const char *name);

/* Whether a path that looks like a file's is really some runtime's generated code. */
bool runtime_is_code_path(const char *path);

/* 312 for "libpython3.12.so"; 0 if the name of the file does not tell. */
unsigned int runtime_version(const char *path);
