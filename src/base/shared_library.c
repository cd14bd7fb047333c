#include "base/shared_library.h"

#include <dlfcn.h>

struct error *shared_library_load(const char *soname, const struct shared_function *functions,
				  void *pointers)
{
	void *library = dlopen(soname, RTLD_LAZY | RTLD_LOCAL);

	if (!library)
		return error_create(ERROR_NOT_FOUND, "%s", dlerror());
	for (; functions->name; functions++) {
		void *function = dlsym(library, functions->name);

		if (!function)
			return error_create(ERROR_UNSUPPORTED, "%s is too old: it lacks %s", soname,
					    functions->name);
		memcpy((char *)pointers + functions->offset, &function, sizeof(function));
	}
	return NULL;
}
