#include "formats/perfdata/recording.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/file_status.h"
#include "formats/perfdata/definitions.h"
#include "formats/perfdata/features.h"
#include "formats/perfdata/feed.h"
#include "formats/perfdata/file_header.h"
#include "formats/perfdata/tracing_data.h"

#define COPY_STEP (256 * KIB)

/* Takes over `fd`. */
static struct error *add_part(struct recording *recording, const char *path, int fd)
{
	if (vector_push(&recording->parts, (struct recording_part){ path, fd, 0, UINT64_MAX }))
		return NULL;
	file_close(&fd);
	return error_no_memory();
}

static struct error *add_directory_entry(struct recording *recording, const char *name,
					 struct stat *newest)
{
	const char *path = arena_format(&recording->arena, "%s/%s", recording->path, name);
	struct stat status;
	int fd;

	TRY_ALLOC(path);
	TRY(file_open_regular(path, &fd, &status));
	if (!recording->parts.count || is_later(status.st_mtim, newest->st_mtim))
		*newest = status;
	return add_part(recording, path, fd);
}

static int is_numbered_part(const struct dirent *entry)
{
	const char *number = entry->d_name + strlen("data.");

	return starts_with(entry->d_name, "data.") && *number &&
	       !number[strspn(number, "0123456789")];
}

static struct error *open_directory(struct recording *recording, struct stat *newest)
{
	struct dirent **entries;

	recording->form = RECORDING_DIRECTORY;
	TRY(add_directory_entry(recording, "data", newest));

	int count = scandir(recording->path, &entries, is_numbered_part, versionsort);
	struct error *error = NULL;

	if (count < 0)
		return error_os(errno, "%s", recording->path);
	for (int i = 0; i < count; i++) {
		if (!error)
			error = add_directory_entry(recording, entries[i]->d_name, newest);
		free(entries[i]);
	}
	free(entries);
	return error;
}

static struct error *open_parts(struct recording *recording)
{
	const char *path = recording->path;
	bool standard_input = strcmp(path, "-") == 0;
	AUTO_CLOSE int fd = standard_input ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) :
					     open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	struct stat status;

	if (fd < 0 || fstat(fd, &status))
		return error_os(errno, "%s", path);
	if (!recording->options.force && !standard_input && status.st_uid &&
	    status.st_uid != geteuid())
		return error_because(REASON_FOREIGN_OWNER,
				     error_create(ERROR_UNSUPPORTED,
						  "%s: not owned by the current user or root",
						  path));
	TRY(S_ISDIR(status.st_mode) ? open_directory(recording, &status) :
				      add_part(recording, path, file_take(&fd)));
	recording->seekable = S_ISREG(status.st_mode);
	recording->owner = status.st_uid;
	recording->modified = status.st_mtim;
	if (!recording->seekable)
		clock_gettime(CLOCK_REALTIME, &recording->modified);
	return NULL;
}

static struct error *open_feed(struct recording *recording)
{
	recording->owner = geteuid();
	clock_gettime(CLOCK_REALTIME, &recording->modified);
	return add_part(recording, recording->path, -1);
}

struct error *recording_read_pipe(struct recording *recording, void *data, size_t size, size_t *got)
{
	ssize_t result;

	if (recording->options.feed) {
		*got = feed_read(recording->options.feed, data, size);
		return NULL;
	}
	do {
		result = read(recording->parts.items[0].fd, data, size);
	} while (result < 0 && errno == EINTR);
	*got = MAX(result, 0);
	return result < 0 ? error_os(errno, "cannot read") : NULL;
}

/* Appends up to `size` bytes to the lookahead; fewer only where the pipe ends. */
static struct error *read_ahead(struct recording *recording, size_t size)
{
	struct buffer *lookahead = &recording->lookahead;

	TRY_ALLOC(buffer_reserve(lookahead, size));
	for (size_t got = 1; size && got; size -= got) {
		TRY(recording_read_pipe(recording, lookahead->data + lookahead->size, size, &got));
		lookahead->size += got;
	}
	return NULL;
}

static struct error *spool(struct recording *recording)
{
	struct buffer *pending = &recording->lookahead;
	struct recording_part *part = recording->parts.items;
	AUTO_CLOSE int copy = -1;

	TRY(file_create_scratch(recording->options.scratch_directory, &copy));
	while (pending->size) {
		TRY(file_write(copy, "its temporary copy", pending->data, pending->size));
		pending->size = 0;
		TRY(read_ahead(recording, COPY_STEP));
	}
	buffer_deinit(pending);
	file_close(&part->fd);
	part->fd = copy;
	copy = -1;
	recording->seekable = true;
	clock_gettime(CLOCK_REALTIME, &recording->modified);
	return NULL;
}

struct error *recording_make_seekable(struct recording *recording)
{
	if (recording->seekable)
		return NULL;
	TRY(error_wrap(spool(recording), "%s", recording->path));
	return definitions_read_rest(recording);
}

static struct error *read_header(struct recording *recording)
{
	u8 bytes[PIPE_HEADER_SIZE];
	struct bytes start = { bytes, 0 };

	if (recording->seekable) {
		TRY(file_read_at(recording->parts.items[0].fd, "cannot read", 0, bytes,
				 sizeof(bytes), &start.size));
	} else {
		TRY(read_ahead(recording, PIPE_HEADER_SIZE));
		start = buffer_bytes(&recording->lookahead);
	}
	TRY(file_header_identify(recording, start));
	if (recording->form == RECORDING_PIPE) {
		recording->parts.items[0].start = PIPE_HEADER_SIZE;
		return NULL;
	}
	if (!recording->seekable)
		TRY(spool(recording));
	return file_header_read(recording);
}

/* Where features are missing, only the records name the events, and tell counts from samples. */
static bool has_definitions_in_records(const struct recording *recording)
{
	return recording->producer == PRODUCER_SIMPLEPERF ||
	       !recording_has_feature(recording, FEATURE_EVENT_DESC);
}

/* Nothing states how many parts there were, but they are numbered from 0. */
static void warn_of_missing_part(const struct recording *recording)
{
	struct cursor format =
		cursor_over(recording->features[FEATURE_DIR_FORMAT], recording->swap);
	size_t count = recording->parts.count - 1, number = 0;

	for (; number < count; number++) {
		const char *suffix = strrchr(recording->parts.items[number + 1].path, '.');

		if (strtoull(suffix + 1, NULL, 10) != number)
			break;
	}
	if (number < count)
		log_loss(recording->options.log, "%s: its part data.%zu is missing",
			 recording->path, number);
	else if (!count && cursor_u64(&format))
		log_loss(recording->options.log,
			 "%s: only the header of a directory, whose samples are in data.0 and on",
			 recording->parts.items[0].path);
}

static struct error *load(struct recording *recording, const char *path)
{
	TRY_ALLOC(recording->path = arena_string(&recording->arena, path));
	TRY(recording->options.feed ? open_feed(recording) : open_parts(recording));
	TRY(error_wrap(read_header(recording), "%s", path));
	if (recording->form == RECORDING_PIPE)
		TRY(definitions_read(recording));
	if (!recording->events.list.count)
		return error_create(ERROR_CORRUPT,
				    "%s: no event is described after the header, at offset %d",
				    path, PIPE_HEADER_SIZE);
	TRY(features_digest(recording));
	warn_of_missing_part(recording);
	if (recording->form != RECORDING_PIPE && has_definitions_in_records(recording))
		TRY(definitions_read(recording));
	return tracing_data_name_events(recording);
}

struct error *recording_open(const char *path, const struct recording_options *options,
			     struct recording **recording)
{
	struct recording *opened = calloc(1, sizeof(*opened));

	TRY_ALLOC(opened);
	opened->options = *options;
	opened->defined_up_to = UINT64_MAX;

	struct error *error = load(opened, path);

	if (error)
		recording_close(opened);
	else
		*recording = opened;
	return error;
}

void recording_close(struct recording *recording)
{
	if (!recording)
		return;
	vector_for_each(part, &recording->parts)
		file_close(&part->fd);
	vector_deinit(&recording->parts);
	events_deinit(&recording->events);
	vector_deinit(&recording->build_ids);
	interner_deinit(&recording->build_id_paths);
	vector_deinit(&recording->build_id_by_path);
	buffer_deinit(&recording->lookahead);
	arena_deinit(&recording->arena);
	free(recording);
}

struct error *recording_add_build_id(struct recording *recording, struct build_id_record entry)
{
	bool guest = entry.mode == CPU_MODE_GUEST_KERNEL || entry.mode == CPU_MODE_GUEST_USER;
	u32 number = interner_add(&recording->build_id_paths, entry.path, strlen(entry.path));

	TRY_ALLOC(number != INTERNER_NONE);
	entry.path = (const char *)recording->build_id_paths.keys.items[number].data;
	TRY_ALLOC(vector_extend(&recording->build_id_by_path, number + 1));
	TRY_ALLOC(vector_push(&recording->build_ids, entry));
	if (entry.build_id.size)
		recording->build_id_by_path.items[number].ids[guest] = entry.build_id;
	return NULL;
}

const struct build_id *recording_build_id(const struct recording *recording, const char *path,
					  bool guest)
{
	u32 number = interner_find(&recording->build_id_paths, path, strlen(path));

	if (number >= recording->build_id_by_path.count)
		return NULL;

	const struct build_id *id = &recording->build_id_by_path.items[number].ids[guest];

	return id->size ? id : NULL;
}
