#include "views/script/trace_plugins.h"

#include <dlfcn.h>
#include <sys/stat.h>

#include "base/buffer.h"

/* It indents by what it has printed before, in a variable that all threads would share. */
#define STATEFUL_PLUGIN "plugin_function.so"

static bool is_from_system(const char *path)
{
	struct stat status;

	return starts_with(path, "/usr/lib") && !strstr(path, "..") && stat(path, &status) == 0 &&
	       status.st_uid == 0 && !(status.st_mode & (S_IWGRP | S_IWOTH));
}

static void load_plugin(struct tep_handle *handle, const char *directory, const char *name,
			void *context)
{
	CLEANUP(buffer_deinit) struct buffer path = {};
	trace_plugins *plugins = context;

	buffer_printf(&path, "%s/%s", directory, name);
	if (strcmp(name, STATEFUL_PLUGIN) == 0 || !is_from_system(directory) ||
	    !is_from_system(buffer_terminate(&path)))
		return;

	void *library = dlopen(buffer_terminate(&path), RTLD_NOW);

	if (!library)
		return;
	if (!vector_push(plugins, library)) {
		dlclose(library);
		return;
	}

	tep_plugin_load_func load = (tep_plugin_load_func)dlsym(library, TEP_PLUGIN_LOADER_NAME);

	if (load)
		load(handle);
}

void trace_plugins_load(struct tep_handle *handle, trace_plugins *plugins)
{
	tep_load_plugins_hook(handle, ".so", load_plugin, plugins);
}

void trace_plugins_unload(trace_plugins *plugins)
{
	vector_for_each(library, plugins)
		dlclose(*library);
	vector_deinit(plugins);
}
