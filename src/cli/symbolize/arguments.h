/* The command lines of llvm-symbolizer and of addr2line. */
#pragma once

#include "cli/options.h"
#include "tools/symbolize/symbolize.h"
#include "views/symbolize/layout.h"

typedef VECTOR(const char *) string_list;

struct symbolize_arguments {
	struct symbolize_options service;
	struct answer_layout layout;
	string_list debug_directories;
	bool no_debuginfod, version;
	/* These have no effect on ELF files. */
	const char *default_arch;
	bool relative_address;
};

extern const struct cli_option llvm_options[], addr2line_options[];

/* Respells a word that only LLVM's parser understands, such as "-demangle=false". */
char *llvm_respell(struct arena *arena, char *word);
