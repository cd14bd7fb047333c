#include "cli/config.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <strings.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/file.h"
#include "base/text.h"
#include "base/vector.h"

#define SYSTEM_CONFIG "/etc/perfconfig"
#define CONFIG_LIMIT MIB

struct config {
	VECTOR(struct setting) settings;
	const char *foreign_file;
	struct arena arena;
};

/* The syntax is that of git's configuration. */
struct parser {
	struct config *config;
	struct text rest;
	size_t line;
	const char *path;
	struct buffer section, value;
};

static char peek(const struct parser *parser)
{
	return text_length(parser->rest) ? *parser->rest.at : '\n';
}

static char take(struct parser *parser)
{
	char character = peek(parser);

	if (text_length(parser->rest))
		parser->rest.at++;
	if (character == '\r' && text_length(parser->rest) && peek(parser) == '\n')
		character = *parser->rest.at++;
	parser->line += character == '\n';
	return character;
}

static void skip_blanks(struct parser *parser)
{
	while (peek(parser) != '\n' && isspace((unsigned char)peek(parser)))
		parser->rest.at++;
}

static void skip_line(struct parser *parser)
{
	while (take(parser) != '\n')
		continue;
}

static bool is_name_character(char character)
{
	return isalnum((unsigned char)character) || character == '-' || character == '_' ||
	       character == '.';
}

static void take_name(struct parser *parser, struct buffer *name)
{
	while (is_name_character(peek(parser)))
		buffer_char(name, take(parser));
}

/* What follows the bracket of [section] or [section "subsection"]. */
static bool parse_section(struct parser *parser)
{
	parser->section.size = 0;
	take_name(parser, &parser->section);
	skip_blanks(parser);
	if (peek(parser) == '"') {
		take(parser);
		buffer_char(&parser->section, '.');
		while (peek(parser) != '"' && peek(parser) != '\n')
			buffer_char(&parser->section, take(parser));
		take(parser);
	}
	return parser->section.size && take(parser) == ']';
}

static bool parse_escape(struct parser *parser)
{
	static const char letters[] = "tbn\\\"", meanings[] = "\t\b\n\\\"";
	char letter = take(parser);
	const char *known = letter ? strchr(letters, letter) : NULL;

	if (known)
		buffer_char(&parser->value, meanings[known - letters]);
	return known || letter == '\n';
}

static bool parse_value(struct parser *parser)
{
	bool quoted = false, spaced = false;

	for (char character; (character = take(parser)) != '\n';) {
		if (!quoted && (character == '#' || character == ';')) {
			skip_line(parser);
			break;
		}
		if (!quoted && isspace((unsigned char)character)) {
			spaced = parser->value.size;
			continue;
		}
		if (spaced)
			buffer_char(&parser->value, ' ');
		spaced = false;
		if (character == '"')
			quoted = !quoted;
		else if (character != '\\')
			buffer_char(&parser->value, character);
		else if (!parse_escape(parser))
			return false;
	}
	return !quoted;
}

static struct error *parse_setting(struct parser *parser, bool *valid)
{
	CLEANUP(buffer_deinit) struct buffer key = {};
	struct arena *arena = &parser->config->arena;

	buffer_printf(&key, "%s.", buffer_terminate(&parser->section));
	take_name(parser, &key);
	skip_blanks(parser);
	parser->value.size = 0;

	char next = take(parser);

	if (next == '\n')
		buffer_string(&parser->value, "true");
	*valid = next == '\n' || (next == '=' && parse_value(parser));

	struct setting setting = { arena_string(arena, buffer_terminate(&key)),
				   arena_string(arena, buffer_terminate(&parser->value)),
				   parser->path };

	TRY_ALLOC(setting.key && setting.value && !key.failed && !parser->value.failed &&
		  !parser->section.failed && vector_push(&parser->config->settings, setting));
	return NULL;
}

static struct error *parse(struct parser *parser)
{
	while (text_length(parser->rest)) {
		size_t line = parser->line;
		char first = peek(parser);
		bool valid = true;

		if (isalpha((unsigned char)first))
			TRY(parse_setting(parser, &valid));
		else if (first == '#' || first == ';')
			skip_line(parser);
		else if (take(parser) == '[')
			valid = parse_section(parser);
		else
			valid = isspace((unsigned char)first);
		if (!valid)
			return error_create(ERROR_CORRUPT,
					    "%s:%zu: expected [section] or key = value",
					    parser->path, line);
	}
	return NULL;
}

static struct error *load_file(struct config *config, const char *path)
{
	CLEANUP(buffer_deinit) struct buffer contents = {};
	struct stat status;

	if (stat(path, &status) || !S_ISREG(status.st_mode) || access(path, R_OK))
		return NULL;
	/* As perf does: under sudo, HOME may be that of a user who must not steer root's writes. */
	if (status.st_uid != 0 && status.st_uid != geteuid()) {
		config->foreign_file = path;
		return NULL;
	}
	TRY(file_read(path, CONFIG_LIMIT, &contents));

	struct parser parser = { config, text_from_file(buffer_bytes(&contents)), .line = 1,
				 .path = path };
	struct error *error = parse(&parser);

	buffer_deinit(&parser.section);
	buffer_deinit(&parser.value);
	return error;
}

static bool is_true(const char *value)
{
	return value && (!strcasecmp(value, "true") || !strcasecmp(value, "yes") ||
			 !strcasecmp(value, "on") || strtol(value, NULL, 0) != 0);
}

struct error *config_load(struct config **result)
{
	const char *only = getenv("PERF_CONFIG"), *home = getenv("HOME");
	struct config *config = *result = calloc(1, sizeof(*config));

	TRY_ALLOC(config);
	if (only)
		return load_file(config, only);
	if (!is_true(getenv("PERF_CONFIG_NOSYSTEM")))
		TRY(load_file(config, SYSTEM_CONFIG));
	if (!home || !*home || is_true(getenv("PERF_CONFIG_NOGLOBAL")))
		return NULL;

	const char *path = arena_format(&config->arena, "%s/.perfconfig", home);

	TRY_ALLOC(path);
	return load_file(config, path);
}

void config_destroy(struct config *config)
{
	if (!config)
		return;
	vector_deinit(&config->settings);
	arena_deinit(&config->arena);
	free(config);
}

/* The last of that key, which overrides the others. */
static const struct setting *consult(const struct config *config, const char *key,
				     enum setting_use use)
{
	struct setting *last = NULL;

	if (!config)
		return NULL;
	vector_for_each(setting, &config->settings) {
		if (strcasecmp(setting->key, key) != 0)
			continue;
		if (last)
			last->use = SETTING_READ;
		last = setting;
		last->use = use;
	}
	return last;
}

const char *config_get(const struct config *config, const char *key)
{
	const struct setting *setting = consult(config, key, SETTING_READ);

	return setting ? setting->value : NULL;
}

static bool is_false(const char *value)
{
	return !*value || !strcasecmp(value, "false") || !strcasecmp(value, "no") ||
	       !strcasecmp(value, "off") || *value == '0';
}

bool config_flag(const struct config *config, const char *key, bool otherwise)
{
	const char *value = config_get(config, key);

	if (value && (is_true(value) || is_false(value)))
		return is_true(value);
	consult(config, key, SETTING_NOT_A_FLAG);
	return otherwise;
}

unsigned int config_number(const struct config *config, const char *key, unsigned int otherwise)
{
	struct text text = text_from_string(config_get(config, key) ?: "");
	u64 number;

	if (text_decimal(&text, &number) && !text_length(text) && number <= UINT_MAX)
		return number;
	consult(config, key, SETTING_NOT_A_NUMBER);
	return otherwise;
}

const struct setting *config_next(const struct config *config, const struct setting *previous)
{
	size_t next = previous ? previous - config->settings.items + 1 : 0;

	return config && next < config->settings.count ? &config->settings.items[next] : NULL;
}

const char *config_foreign_file(const struct config *config)
{
	return config ? config->foreign_file : NULL;
}

struct error *config_choose_debuginfod(const char *choice, const char **urls)
{
	if (choice && strcmp(choice, "system") != 0 && setenv("DEBUGINFOD_URLS", choice, true))
		return error_os(errno, "cannot set DEBUGINFOD_URLS");
	*urls = choice ? getenv("DEBUGINFOD_URLS") : NULL;
	if (*urls && (!**urls || strcmp(*urls, "off") == 0))
		*urls = NULL;
	return NULL;
}

struct error *config_set_debuginfod(void *choice, const char *urls)
{
	*(const char **)choice = urls ?: "system";
	return NULL;
}
