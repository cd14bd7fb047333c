#include "store/cache/label.h"

#include "base/local_id.h"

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
