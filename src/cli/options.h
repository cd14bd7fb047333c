/*
 * Options as tables, for the parser and for --help, from which man pages and completions follow.
 * The syntax is perf's: clustered letters, unique abbreviations, and --no-NAME for every flag.
 */
#pragma once

#include "base/buffer.h"
#include "base/vector.h"

struct cli;
struct cli_option;

/* `argument` is NULL if there is none; `target` is the option's field. */
typedef struct error *cli_setter(void *target, const char *argument);

enum cli_option_kind {
	CLI_FLAG,     /* bool; a flag named "no-x" is cleared by --x */
	CLI_COUNT,    /* unsigned int, one more each time */
	CLI_STRING,   /* const char * */
	CLI_UNSIGNED, /* unsigned int */
	CLI_CUSTOM,   /* through `set` */
	CLI_GROUP,    /* the options in `group`, whose struct is this field */
};

struct cli_option {
	char letter;
	enum cli_option_kind kind;
	const char *name;
	size_t offset;	      /* in the command's struct */
	const char *argument; /* its name in the help; NULL if it takes none */
	const char *help;
	cli_setter *set;
	const struct cli_option *group;
	/* An optional argument, unless attached, is the next word if that has no dash. */
	enum {
		CLI_REQUIRED,
		CLI_OPTIONAL_ATTACHED,
		CLI_OPTIONAL_ANYWHERE
	} presence;
};

/* A table ends with {}. An earlier option hides a later one with the same letter or name. */
#define CLI_OPTION(letter_, name_, kind_, type, field, argument_, help_, ...)              \
	{                                                                                  \
		.letter = (letter_), .name = (name_), .kind = (kind_),                     \
		.offset = offsetof(type, field), .argument = (argument_), .help = (help_), \
		__VA_ARGS__                                                                \
	}
#define OPTION_FLAG(letter, name, type, field, help) \
	CLI_OPTION(letter, name, CLI_FLAG, type, field, NULL, help)
#define OPTION_COUNT(letter, name, type, field, help) \
	CLI_OPTION(letter, name, CLI_COUNT, type, field, NULL, help)
#define OPTION_STRING(letter, name, type, field, argument, help) \
	CLI_OPTION(letter, name, CLI_STRING, type, field, argument, help)
#define OPTION_UNSIGNED(letter, name, type, field, argument, help) \
	CLI_OPTION(letter, name, CLI_UNSIGNED, type, field, argument, help)
/* May end with `.presence = ...`. */
#define OPTION_CUSTOM(letter, name, type, field, argument, help, setter, ...)              \
	CLI_OPTION(letter, name, CLI_CUSTOM, type, field, argument, help, .set = (setter), \
		   __VA_ARGS__)
#define OPTION_GROUP(type, field, options) \
	CLI_OPTION(0, NULL, CLI_GROUP, type, field, NULL, NULL, .group = (options))

struct command {
	const char *name;
	const char *summary; /* one line, no final period */
	const char *usage;   /* what follows "perfsym NAME" */
	const struct cli_option *options;
	bool takes_operands;
	bool options_end_at_operand; /* what follows is another program's */
	/* Gets argv from the command's name on. May set cli->exit_status. */
	struct error *(*run)(struct cli *cli, int argc, char **argv);
};

/*
 * Fills `values`, and leaves the operands in *argc and *argv, ending with NULL. After --help it
 * returns error_stop(). An option that we lack is refused by name.
 */
MUST_CHECK struct error *options_parse(const struct command *command, void *values, int *argc,
				       char ***argv);

struct given_option {
	struct cli_option option;
	const char *argument;
	bool negated;
};

typedef VECTOR(struct given_option) given_options;

/*
 * Lists the options among `words`, which begin with the command's name, and sets none. The caller
 * frees the list. The operands go to `operands`, if given, which may be `words` itself.
 */
MUST_CHECK struct error *options_given(const struct command *command, char **words,
				       given_options *given, char **operands);

/* `names` has spaces between them. An option without a name goes by its letter. */
bool option_is_among(const struct cli_option *option, const char *names);
