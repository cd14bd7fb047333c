#include "views/script/trace_plugins.h"

#include <sys/stat.h>

#include "base/buffer.h"
#include "base/shared_library.h"

/* It indents by what it has printed before, in a variable that all threads would share. */
#define STATEFUL_PLUGIN "plugin_function.so"

struct plugin {
	tep_plugin_load_func load;
};

static bool is_from_system(const char *path)
{
	struct stat status;

	return starts_with(path, "/usr/lib") && !strstr(path, "..") && stat(path, &status) == 0 &&
	       status.st_uid == 0 && !(status.st_mode & (S_IWGRP | S_IWOTH));
}

static void load_plugin(struct tep_handle *handle, const char *directory, const char *name,
			UNUSED void *context)
{
	CLEANUP(buffer_deinit) struct buffer path = {};
	static const struct shared_function functions[] = {
		SHARED_FUNCTION(struct plugin, load, TEP_PLUGIN_LOADER_NAME),
		{},
	};
	struct plugin plugin;

	buffer_printf(&path, "%s/%s", directory, name);
	if (strcmp(name, STATEFUL_PLUGIN) == 0 || !is_from_system(directory) ||
	    !is_from_system(buffer_terminate(&path)))
		return;

	struct error *error = shared_library_load(buffer_terminate(&path), functions, &plugin);

	/* Without a plugin, its tracepoints are printed by their own formats. */
	if (!error)
		plugin.load(handle);
	error_destroy(error);
}

void trace_plugins_load(struct tep_handle *handle)
{
	tep_load_plugins_hook(handle, ".so", load_plugin, NULL);
}
