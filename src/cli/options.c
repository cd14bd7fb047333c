#include "cli/options.h"

#include <limits.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "cli/advice/advice.h"

#define HELP_COLUMN 34

/* A command's options, with groups expanded and hidden ones left out. */
typedef VECTOR(struct cli_option) cli_options;

struct parser {
	const struct command *command;
	cli_options options;
	void *values;
	given_options *given; /* if set, the options are listed there and not stored */
	char **next;	      /* the words not yet read */
};

static struct error *add_options(const struct cli_option *table, size_t base, cli_options *options)
{
	for (; table && (table->name || table->letter || table->group); table++) {
		struct cli_option option = *table;

		option.offset += base;
		if (option.kind == CLI_GROUP) {
			TRY(add_options(option.group, option.offset, options));
			continue;
		}
		vector_for_each(earlier, options) {
			if (earlier->letter == option.letter)
				option.letter = 0;
			if (earlier->name && option.name && !strcmp(earlier->name, option.name))
				option.name = NULL;
		}
		if (option.letter || option.name)
			TRY_ALLOC(vector_push(options, option));
	}
	return NULL;
}

static void print_help(const struct command *command, const cli_options *options,
		       struct buffer *out)
{
	buffer_printf(out, "Usage: perfsym %s %s\n\n%s.\n\n", command->name, command->usage,
		      command->summary);
	vector_for_each(option, options) {
		size_t start = out->size;

		if (option->letter)
			buffer_printf(out, "  -%c%s", option->letter, option->name ? ", " : "");
		else
			buffer_string(out, "      ");
		if (option->name)
			buffer_printf(out, "--%s", option->name);
		if (option->argument && option->presence == CLI_REQUIRED)
			buffer_printf(out, " %s", option->argument);
		else if (option->argument)
			buffer_printf(out, "[=%s]", option->argument);
		if (out->size - start >= HELP_COLUMN - 1) {
			buffer_char(out, '\n');
			start = out->size;
		}
		buffer_repeat(out, ' ', HELP_COLUMN - (out->size - start));
		buffer_printf(out, "%s\n", option->help);
	}
}

static struct error *show_help(const struct parser *parser)
{
	CLEANUP(buffer_deinit) struct buffer text = {};

	if (parser->given)
		return error_stop();
	print_help(parser->command, &parser->options, &text);
	TRY(buffer_check(&text));
	TRY(file_write(STDOUT_FILENO, "standard output", text.data, text.size));
	return error_stop();
}

static struct error *set_unsigned(unsigned int *target, const char *argument)
{
	struct text text = text_from_string(argument);
	u64 number;

	if (!text_decimal(&text, &number) || text_length(text) || number > UINT_MAX)
		return error_create(ERROR_USAGE, "expected a number, not '%s'", argument);
	*target = number;
	return NULL;
}

static struct error *store(const struct cli_option *option, void *target, const char *argument,
			   bool negated)
{
	if (option->kind == CLI_FLAG)
		*(bool *)target = !negated;
	else if (option->kind == CLI_COUNT)
		++*(unsigned int *)target;
	else if (option->kind == CLI_CUSTOM)
		return option->set(target, argument);
	else if (option->kind == CLI_STRING)
		*(const char **)target = argument;
	else if (argument)
		return set_unsigned(target, argument);
	return NULL;
}

static struct error *apply(struct parser *parser, const struct cli_option *option,
			   const char *argument, bool negated)
{
	const char *following = *parser->next;
	struct error *error;

	if (option->argument && !argument && following &&
	    (option->presence == CLI_REQUIRED ||
	     (option->presence == CLI_OPTIONAL_ANYWHERE && following[0] != '-')))
		argument = *parser->next++;
	if (argument && !option->argument)
		error = error_create(ERROR_USAGE, "takes no value");
	else if (!argument && option->argument && option->presence == CLI_REQUIRED)
		error = error_create(ERROR_USAGE, "needs a value");
	else if (parser->given)
		error = vector_push(parser->given,
				    (struct given_option){ *option, argument, negated }) ?
				NULL :
				error_no_memory();
	else
		error = store(option, (char *)parser->values + option->offset, argument, negated);
	return option->name ? error_wrap(error, "--%s", option->name) :
			      error_wrap(error, "-%c", option->letter);
}

enum match {
	MATCH_NONE,
	MATCH_PREFIX,
	MATCH_EXACT,
};

static enum match match_name(const char *name, struct text typed)
{
	if (!text_length(typed) || strncmp(name, typed.at, text_length(typed)) != 0)
		return MATCH_NONE;
	return name[text_length(typed)] ? MATCH_PREFIX : MATCH_EXACT;
}

static enum match match_opposite(const struct cli_option *option, struct text typed)
{
	if (option->kind != CLI_FLAG)
		return MATCH_NONE;
	if (starts_with(option->name, "no-"))
		return match_name(option->name + strlen("no-"), typed);
	if (!starts_with(typed.at, "no-"))
		return MATCH_NONE;
	typed.at += strlen("no-");
	return match_name(option->name, typed);
}

static struct error *parse_long(struct parser *parser, const char *word)
{
	struct text typed = { word, strchrnul(word, '=') };
	const char *argument = *typed.end ? typed.end + 1 : NULL;
	const struct cli_option *best = NULL;
	int best_rank = 0, ties = 0;
	bool negated = false;

	vector_for_each(option, &parser->options) {
		if (!option->name)
			continue;

		enum match plain = match_name(option->name, typed);
		enum match opposite = match_opposite(option, typed);
		int rank = MAX(plain, opposite) + (plain == MATCH_EXACT);

		if (rank > best_rank) {
			best = option;
			best_rank = rank;
			negated = opposite > plain;
			ties = 0;
		} else if (rank == best_rank) {
			ties++;
		}
	}
	if (best_rank < MATCH_EXACT && text_equals(typed, "help"))
		return show_help(parser);
	if (!best || advice_lacks_long_option(parser->command->name, typed))
		return advice_refuse_option(parser->command->name, "--", typed);
	if (ties)
		return error_create(ERROR_USAGE, "option --%.*s is ambiguous",
				    (int)text_length(typed), typed.at);
	return apply(parser, best, argument, negated);
}

static const struct cli_option *find_letter(const struct parser *parser, char letter)
{
	vector_for_each(option, &parser->options) {
		if (option->letter == letter)
			return option;
	}
	return NULL;
}

static struct error *parse_letters(struct parser *parser, const char *letters)
{
	for (; *letters; letters++) {
		const struct cli_option *option = find_letter(parser, *letters);

		if (!option && *letters == 'h')
			return show_help(parser);
		if (!option)
			return advice_refuse_option(parser->command->name, "-",
						    (struct text){ letters, letters + 1 });
		if (option->argument && letters[1]) {
			bool equals = letters[1] == '=' && option->presence != CLI_REQUIRED;

			return apply(parser, option, letters + 1 + equals, false);
		}
		TRY(apply(parser, option, NULL, false));
	}
	return NULL;
}

/* Not getopt_long(), which has neither --no-NAME nor an optional value in the next word. */
static struct error *parse_words(struct parser *parser, char **operands, int *count)
{
	bool in_options = true;

	while (*parser->next) {
		char *word = *parser->next++;

		if (!in_options || word[0] != '-' || !word[1]) {
			if (!parser->command->takes_operands)
				return advice_refuse_operand(parser->command->name, word);
			if (operands)
				operands[(*count)++] = word;
			in_options &= !parser->command->options_end_at_operand;
		} else if (strcmp(word, "--") == 0) {
			in_options = false;
		} else {
			TRY(word[1] == '-' ? parse_long(parser, word + 2) :
					     parse_letters(parser, word + 1));
		}
	}
	if (operands)
		operands[*count] = NULL;
	return NULL;
}

struct error *options_parse(const struct command *command, void *values, int *argc, char ***argv)
{
	struct parser parser = { .command = command, .values = values, .next = *argv + 1 };
	struct error *error = add_options(command->options, 0, &parser.options);

	*argc = 0;
	if (!error)
		error = parse_words(&parser, *argv, argc);
	vector_deinit(&parser.options);
	return error;
}

struct error *options_given(const struct command *command, char **words, given_options *given,
			    char **operands)
{
	struct parser parser = { .command = command, .given = given, .next = words + 1 };
	struct error *error = add_options(command->options, 0, &parser.options) ?:
				      parse_words(&parser, operands, &(int){ 0 });

	vector_deinit(&parser.options);
	return error;
}

bool option_is_among(const struct cli_option *option, const char *names)
{
	return text_has_word(names, option->name ?: (char[]){ option->letter, '\0' });
}
