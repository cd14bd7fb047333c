#include "cli/symbolize/arguments.h"

#include <assert.h>

#define CHOOSE(target, argument, ...) \
	choose(target, argument, (const char *const[]){ __VA_ARGS__, NULL })

/* `target` is an enum whose values are the indices of `words`. */
static struct error *choose(void *target, const char *argument, const char *const *words)
{
	for (unsigned int i = 0; words[i]; i++) {
		if (*words[i] && !strcmp(argument, words[i])) {
			*(unsigned int *)target = i;
			return NULL;
		}
	}
	return error_create(ERROR_USAGE, "'%s' is none of its values", argument);
}

static struct error *set_naming(void *target, const char *argument)
{
	return CHOOSE(target, argument ?: "linkage", [NAME_NOTHING] = "none",
		      [NAME_SHORT] = "short", [NAME_LINKAGE] = "linkage");
}

static struct error *set_style(void *target, const char *argument)
{
	return CHOOSE(target, argument, [STYLE_LLVM] = "LLVM", [STYLE_GNU] = "GNU",
		      [STYLE_BINUTILS] = "", [STYLE_JSON] = "JSON");
}

static struct error *set_base_names(void *target, UNUSED const char *argument)
{
	*(enum path_style *)target = PATH_BASE_NAME;
	return NULL;
}

static struct error *set_relative_names(void *target, UNUSED const char *argument)
{
	*(enum path_style *)target = PATH_RELATIVE;
	return NULL;
}

static struct error *set_adjustment(void *target, const char *argument)
{
	if (!request_number(text_from_string(argument), target))
		return error_create(ERROR_USAGE, "expected a number, not '%s'", argument);
	return NULL;
}

static struct error *add_directory(void *target, const char *argument)
{
	TRY_ALLOC(vector_push((string_list *)target, argument));
	return NULL;
}

/* A name shows its own scheme, so each style comes to the same. */
static struct error *set_demangling(void *no_demangle, const char *style)
{
	unsigned int number = 1;

	if (style)
		TRY(CHOOSE(&number, style, "none", "auto", "gnu-v3", "rust", "dlang"));
	*(bool *)no_demangle = !number;
	return NULL;
}

static struct error *set_true(void *target, UNUSED const char *argument)
{
	*(bool *)target = true;
	return NULL;
}

static struct error *set_false(void *target, UNUSED const char *argument)
{
	*(bool *)target = false;
	return NULL;
}

#define FLAG(letter, name, field, help) \
	OPTION_FLAG(letter, name, struct symbolize_arguments, field, help)
#define STRING(letter, name, field, argument, help) \
	OPTION_STRING(letter, name, struct symbolize_arguments, field, argument, help)
#define CUSTOM(letter, name, field, ...) \
	OPTION_CUSTOM(letter, name, struct symbolize_arguments, field, __VA_ARGS__)

static const struct cli_option shared_options[] = {
	FLAG('a', "addresses", layout.addresses, "show the address before its answer"),
	FLAG('i', "inlines", service.answers.inlines, "show a frame for each inlined call"),
	FLAG('p', "pretty-print", layout.pretty, "one line for each frame, or indented JSON"),
	CUSTOM('s', "basenames", service.answers.paths, NULL, "show files without directories",
	       set_base_names),
	OPTION_UNSIGNED(0, "jobs", struct symbolize_arguments, service.jobs, "N",
			"threads to use: by default, one for each CPU"),
	FLAG('v', "version", version, "show the version"),
	{},
};

const struct cli_option llvm_options[] = {
	STRING('e', "obj", service.path, "FILE", "the file that all requests are about"),
	STRING(0, "exe", service.path, "FILE", "the same"),
	STRING(0, "build-id", service.build_id, "HEX", "the same, by its build ID"),
	CUSTOM(0, "debug-file-directory", debug_directories, "DIR",
	       "look for debug files here, before /usr/lib/debug", add_directory),
	CUSTOM(0, "fallback-debug-path", debug_directories, "DIR", "the same", add_directory),
	FLAG(0, "no-debuginfod", no_debuginfod, "do not use $DEBUGINFOD_URLS"),
	CUSTOM(0, "output-style", layout.style, "LLVM|GNU|JSON", "the layout", set_style),
	CUSTOM('f', NULL, service.answers.naming, NULL, "show the functions' full names",
	       set_naming),
	CUSTOM(0, "functions", service.answers.naming, "none|short|linkage",
	       "which of their names to show", set_naming, .presence = CLI_OPTIONAL_ATTACHED),
	CUSTOM('C', "demangle", service.symbols.no_demangle, NULL, "demangle names", set_false),
	CUSTOM(0, "no-demangle", service.symbols.no_demangle, NULL, "leave them mangled", set_true),
	CUSTOM(0, "relativenames", service.answers.paths, NULL,
	       "show files relative to where they were compiled", set_relative_names),
	FLAG(0, "verbose", layout.verbose, "also show where each function starts"),
	CUSTOM(0, "adjust-vma", service.answers.adjustment, "OFFSET",
	       "the addresses asked for are this much above the file's", set_adjustment),
	FLAG(0, "skip-line-zero", service.answers.skips_line_zero,
	     "give code of line 0 the last line before it"),
	FLAG(0, "relative-address", relative_address,
	     "no effect: LLVM takes the base of an ELF file to be 0"),
	/* Sanitizers always give it. */
	STRING(0, "default-arch", default_arch, "ARCH", "no effect: an ELF file has only one"),
	OPTION_GROUP(struct symbolize_arguments, service, shared_options),
	{},
};

const struct cli_option addr2line_options[] = {
	STRING('e', "exe", service.path, "FILE", "the file: a.out by default"),
	STRING('j', "section", service.answers.section, "NAME",
	       "addresses count from this section"),
	CUSTOM('f', "functions", service.answers.naming, NULL, "show the functions", set_naming),
	CUSTOM('C', NULL, service.symbols.no_demangle, NULL, "demangle names", set_false),
	CUSTOM(0, "demangle", service.symbols.no_demangle, "STYLE", "the same", set_demangling,
	       .presence = CLI_OPTIONAL_ATTACHED),
	FLAG('V', NULL, version, "show the version"),
	OPTION_GROUP(struct symbolize_arguments, service, shared_options),
	{},
};

/* The tables above share options through a group at the start of the struct. */
static_assert(offsetof(struct symbolize_arguments, service) == 0, "the group has no offset");

char *llvm_respell(struct arena *arena, char *word)
{
	static const char *const spellings[][2] = {
		{ "demangle=true", "--demangle" },    { "demangle=false", "--no-demangle" },
		{ "inlining", "--inlines" },	      { "inlining=true", "--inlines" },
		{ "inlining=false", "--no-inlines" }, { "print-address", "--addresses" },
	};

	if (word[0] != '-')
		return word;
	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++) {
		if (!strcmp(word + strspn(word, "-"), spellings[i][0]))
			return (char *)spellings[i][1];
	}
	if (starts_with(word, "-e=") || starts_with(word, "-f="))
		return arena_format(arena, "--%s%s", word[1] == 'e' ? "obj" : "functions",
				    strchr(word, '='));
	return word;
}
