#include "cli/handover.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/file_status.h"
#include "base/hash.h"
#include "base/text.h"

/*
 * The next perf may be another copy of perfsym, or a script that runs it. So this variable tells it
 * how many folders of the PATH have been tried, as "HASH FOLDERS". The hash is that of the
 * arguments, since a perfsym that the real perf starts for some other purpose inherits the variable
 * too.
 */
#define PROGRESS_VARIABLE "PERFSYM_HANDED_OVER"

static u64 hash_arguments(char *const *arguments)
{
	u64 hash = 0;

	for (arguments++; *arguments; arguments++)
		hash = hash_u64(hash + 1) ^ hash_bytes(*arguments, strlen(*arguments));
	return hash;
}

static u64 folders_tried(u64 hash)
{
	struct text progress = text_from_string(getenv(PROGRESS_VARIABLE) ?: "");
	u64 theirs, folders;

	return text_hex(&progress, &theirs) && theirs == hash && text_decimal(&progress, &folders) ?
		       folders :
		       0;
}

static bool is_another_program(const char *path)
{
	struct stat theirs;

	if (stat(path, &theirs) || !S_ISREG(theirs.st_mode) || access(path, X_OK))
		return false;
	return !path_leads_to("/proc/self/exe", &theirs);
}

static void run_instead(struct cli *cli, char *path, u64 hash, u64 folders)
{
	const char *progress = arena_format(&cli->arena, "%" PRIx64 " %" PRIu64, hash, folders);
	char *own_name = cli->arguments[0];

	if (!progress || setenv(PROGRESS_VARIABLE, progress, true))
		return;
	if (isatty(STDERR_FILENO))
		log_note(&cli->log, "handing this over to %s", path);
	cli->arguments[0] = path;
	execv(path, cli->arguments);
	cli->arguments[0] = own_name;
}

void handover_to_perf(struct cli *cli)
{
	if (!cli->arguments[0] || cli->read_from_pipe)
		return;

	u64 hash = hash_arguments(cli->arguments), tried = folders_tried(hash);
	char *folders = arena_string(&cli->arena, getenv("PATH") ?: "/usr/bin");

	if (!tried && strcmp(base_name(cli->arguments[0]), "perf") != 0)
		return;
	for (u64 count = 1; folders; count++) {
		const char *folder = strsep(&folders, ":");
		char *path = arena_format(&cli->arena, "%s/perf", *folder ? folder : ".");

		if (count > tried && path && is_another_program(path))
			run_instead(cli, path, hash, count);
	}
}
