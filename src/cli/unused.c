#include "cli/unused.h"

#include <strings.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/config.h"

#define BROWSERS "report top annotate"

/* Besides COMMAND.*, and gtk.COMMAND. Keys for recording call graphs are not for `report`. */
static const struct {
	const char *prefix, *commands;
} shared_keys[] = {
	{ "colors.", BROWSERS },
	{ "ui.", BROWSERS },
	{ "hist.", "report top diff" },
	{ "call-graph.record-mode", "" },
	{ "call-graph.dump-size", "" },
	{ "call-graph.", "report top" },
	{ "core.proc-map-timeout", "record top" },
	{ "intel-pt.all-switch-events", "record" },
	{ "intel-pt.", "script report inject" },
	{ "itrace.", "script report inject" },
	{ "auxtrace.", "script report inject" },
	{ "unwind.", "script report" },
	{ "addr2line.", "script report" },
};

static given_options typed_options(const struct cli *cli)
{
	given_options given = {};

	if (cli->command)
		error_destroy(options_given(cli->command, cli->command_words, &given, NULL));
	if (cli->subcommand)
		error_destroy(options_given(cli->subcommand, cli->subcommand_words, &given, NULL));
	return given;
}

/* Who turns off what would not happen anyway has got what they asked for. */
static bool asks_for(const struct given_option *given, const char *names)
{
	return option_is_among(&given->option, names) &&
	       (!given->negated || starts_with(given->option.name, "no-"));
}

bool options_were_typed(const struct cli *cli, const char *names)
{
	AUTO_FREE given_options given = typed_options(cli);

	vector_for_each(one, &given) {
		if (asks_for(one, names))
			return true;
	}
	return false;
}

void unused_options_warn(struct cli *cli, const char *names, const char *where)
{
	AUTO_FREE given_options given = typed_options(cli);

	vector_for_each(one, &given) {
		const char *name = one->option.name;

		if (asks_for(one, names))
			log_warning(&cli->log, "--%s has no effect %s",
				    one->negated ? name + strlen("no-") : name, where);
	}
}

static bool has_prefix(const char *key, const char *prefix)
{
	return strncasecmp(key, prefix, strlen(prefix)) == 0;
}

static bool bears_on(const struct cli *cli, const char *key)
{
	const char *command = cli->command->name;

	if (has_prefix(key, command) && key[strlen(command)] == '.')
		return true;
	if (has_prefix(key, "gtk.") && strcasecmp(key + strlen("gtk."), command) == 0)
		return isatty(STDOUT_FILENO) && config_flag(cli->config, key, false);
	if (has_prefix(key, "colors.") && !isatty(STDOUT_FILENO))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(shared_keys); i++) {
		if (has_prefix(key, shared_keys[i].prefix))
			return text_has_word(shared_keys[i].commands, command);
	}
	return false;
}

void unused_settings_warn(struct cli *cli)
{
	const char *foreign = config_foreign_file(cli->config);

	if (cli->warned_of_settings)
		return;
	cli->warned_of_settings = true;
	if (foreign)
		log_warning(&cli->log, "%s is not read, as it belongs to another user", foreign);
	for (const struct setting *setting = NULL; (setting = config_next(cli->config, setting));) {
		if (setting->use == SETTING_NOT_A_FLAG || setting->use == SETTING_NOT_A_NUMBER)
			log_warning(&cli->log, "%s: %s has no effect, as '%s' is not %s",
				    setting->path, setting->key, setting->value,
				    setting->use == SETTING_NOT_A_FLAG ? "true or false" :
									 "a number");
		else if (setting->use == SETTING_UNREAD && bears_on(cli, setting->key))
			log_warning(&cli->log, "%s: %s is not supported, and has no effect",
				    setting->path, setting->key);
	}
}
