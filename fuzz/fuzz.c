#include "fuzz.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "cli/cli.h"
#include "symbols/file_object.h"

#define MOST_SECTIONS 8
#define PLACES_PER_SECTION 24
#define MOST_WORDS 32

static char folder[PATH_MAX], saved[PATH_MAX];

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	fuzz((struct bytes){ data, size });
	return 0;
}

/* OpenCSD, the only C++ here, never frees a callback object. libtraceevent leaks on bad formats. */
const char *__lsan_default_suppressions(void);

const char *__lsan_default_suppressions(void)
{
	return "leak:operator new\nleak:libtraceevent";
}

void fuzz_require(struct error *error)
{
	if (!error)
		return;
	fprintf(stderr, "%s\n", error->message);
	abort();
}

bool fuzz_accepted(struct error *error)
{
	if (!error)
		return true;
	fuzz_touch(error->message);
	error_destroy(error);
	return false;
}

void fuzz_touch(const char *text)
{
	volatile size_t length UNUSED = text ? strlen(text) : 0;
}

static void remove_folder(void)
{
	unlink(saved);
	rmdir(folder);
}

const char *fuzz_folder(void)
{
	if (*folder)
		return folder;

	const char *parent = getenv("TMPDIR");

	snprintf(folder, sizeof(folder), "%s/fuzz-XXXXXX", parent ? parent : "/tmp");
	if (!mkdtemp(folder) || atexit(remove_folder))
		fuzz_require(error_os(errno, "cannot create %s", folder));
	return folder;
}

/* The linker sends open() here, so that no input depends on this machine's files or its kernel. */
int __real_open64(const char *path, int flags, mode_t mode);
int __wrap_open64(const char *path, int flags, mode_t mode);

int __wrap_open64(const char *path, int flags, mode_t mode)
{
	if (*path != '/' || starts_with(path, fuzz_folder()))
		return __real_open64(path, flags, mode);
	errno = ENOENT;
	return -1;
}

const char *fuzz_save(const char *name, struct bytes contents)
{
	if (snprintf(saved, sizeof(saved), "%s/%s", fuzz_folder(), name) >= PATH_MAX)
		fuzz_require(error_os(ENAMETOOLONG, "%s", folder));

	AUTO_CLOSE int fd = open(saved, O_WRONLY | O_CREAT | O_TRUNC, 0600);

	fuzz_require(file_write(fd, saved, contents.data, contents.size));
	return saved;
}

struct catalog *fuzz_catalog(void)
{
	struct symbol_options options = {
		.symfs = fuzz_folder(),
		.symfs_flat = true,
		.trust_paths = true,
		.inline_frames = true,
		.source_lines = true,
	};
	struct catalog *catalog;

	fuzz_require(catalog_create(&options, NULL, &catalog));
	return catalog;
}

struct object *fuzz_file_object(struct catalog *catalog, const char *path)
{
	struct object_identity identity = { .kind = OBJECT_FILE, .path = path };
	struct object *object;

	fuzz_require(file_object_get(catalog, &identity, &object));
	return object;
}

void fuzz_probe(struct object *object, u64 offset)
{
	source_frames frames = {};
	struct symbol_match match;
	u8 code[16];

	object_find_symbol(object, offset, &match);
	fuzz_touch(match.name);
	object_find_source(object, offset, &frames);
	vector_for_each(frame, &frames) {
		fuzz_touch(frame->function);
		fuzz_touch(frame->file);
	}
	vector_deinit(&frames);
	object_read_code(object, offset, code, sizeof(code));
}

void fuzz_visit_code(const struct elf_file *file, fuzz_visitor *visit, void *context)
{
	size_t visited = 0;

	for (size_t i = 0; i < file->section_count && visited < MOST_SECTIONS; i++) {
		const struct elf_section *section = &file->sections[i];
		u64 step = align_up(section->size / PLACES_PER_SECTION + 1, sizeof(u32));

		if (!(section->flags & SHF_EXECINSTR))
			continue;
		visited++;
		for (u64 place = 0; place <= section->size / step; place++)
			visit(context, section, place * step);
	}
}

static void discard_message(void *context UNUSED, enum log_level level UNUSED, const char *message)
{
	fuzz_touch(message);
}

static const struct command *find_command(const char *name)
{
	static const struct command *const commands[] = {
		&script_command, &report_command,   &export_command, &doctor_command,
		&inject_command, &annotate_command, &stat_command,   &flamegraph_command,
	};

	for (size_t i = 0; name && i < ARRAY_SIZE(commands); i++) {
		if (strcmp(commands[i]->name, name) == 0)
			return commands[i];
	}
	abort();
}

void fuzz_command(struct bytes input, const char *const *lines, size_t count)
{
	if (!input.size)
		return;

	const char *path = fuzz_save("perf.data", (struct bytes){ input.data + 1, input.size - 1 });
	char *words[MOST_WORDS] = {};
	struct cli cli = { .log.write = discard_message,
			   .no_pager = true,
			   .scratch_directory = fuzz_folder(),
			   .arguments = words,
			   .command_words = words };
	const char *chosen = lines[input.data[0] % count];
	char *line = arena_format(&cli.arena, "%s%s", chosen,
				  starts_with(chosen, "stat ") ? "" : " --jobs=1");
	int used = 0;

	while (line)
		words[used++] = strsep(&line, " ");
	words[used++] = "-i";
	words[used++] = (char *)path;

	char **argv = arena_copy(&cli.arena, words, sizeof(words));

	fuzz_accepted(find_command(words[0])->run(&cli, used, argv));
	arena_deinit(&cli.arena);
}
