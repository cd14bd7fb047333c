#include "store/cache/label.h"

#include <dirent.h>

#include "base/file.h"
#include "base/local_id.h"
#include "store/cache/layout.h"

struct build_id recording_label(const struct recording *recording, const char *path, u64 inode)
{
	CLEANUP(buffer_deinit) struct buffer description = {};

	/* The events of a live pipe are its reader's alone. */
	if (!recording || !recording->seekable || !recording->events.list.count)
		return (struct build_id){};

	const struct environment *environment = &recording->environment;
	const struct event *event = recording->events.list.items[0];

	/* The kernel never repeats an event's ID within a boot. */
	buffer_printf(&description, "%s %s %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %s",
		      environment->hostname ? environment->hostname : "",
		      environment->os_release ? environment->os_release : "",
		      environment->first_sample_time, environment->wall_clock_ns,
		      event->ids.count ? event->ids.items[0] : 0, inode, path);
	return description.failed ? (struct build_id){} :
				    local_id_label(buffer_bytes(&description));
}

static bool is_twin(const char *path, int fd)
{
	AUTO_CLOSE int other = -1;
	struct stat status;

	if (lstat(path, &status) == 0 && S_ISREG(status.st_mode))
		error_destroy(file_open_regular(path, &other, NULL));
	return other >= 0 && files_are_equal(fd, other);
}

bool label_find_twin(const struct cache_key *key, int fd, struct buffer *path)
{
	bool found = false;
	struct build_id id;

	buffer_printf(path, "%s/", key->root);
	cache_name_directory(key->name, path);

	size_t directory_size = path->size;
	DIR *directory = opendir(buffer_terminate(path));

	if (!directory)
		return false;
	for (struct dirent *entry; !found && (entry = readdir(directory));) {
		if (!build_id_parse(entry->d_name, strlen(entry->d_name), &id) ||
		    local_id_kind(&id) != LOCAL_ID_LABEL)
			continue;
		path->size = directory_size;
		buffer_printf(path, "/%s/" CACHE_ELF, entry->d_name);
		found = is_twin(buffer_terminate(path), fd);
	}
	closedir(directory);
	return found;
}
