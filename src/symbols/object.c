#include "symbols/object.h"

#include "symbols/catalog.h"

/* The kernel knows wp-512.ko.xz as wp_512. */
static void append_module_name(const char *file, struct buffer *name)
{
	const char *extension = strstr(file, ".ko");

	if (!extension) {
		buffer_string(name, file);
		return;
	}
	buffer_char(name, '[');
	for (const char *at = file; at < extension; at++)
		buffer_char(name, *at == '-' ? '_' : *at);
	buffer_char(name, ']');
}

void object_short_name(struct object *object, struct buffer *name)
{
	const char *file = base_name(object_display_name(object));

	if (object->identity.kind == OBJECT_KERNEL && file[0] != '[')
		buffer_string(name, "[kernel.vmlinux]");
	else if (object->identity.kind == OBJECT_MODULE)
		append_module_name(file, name);
	else if (object->identity.kind == OBJECT_JIT && starts_with(file, "perf-"))
		buffer_printf(name, "[JIT] tid %ld", strtol(file + strlen("perf-"), NULL, 10));
	else
		buffer_string(name, file);
}

static bool append_attempt(struct object *object, const char *path, const char *refusal)
{
	struct arena *arena = &object->catalog->arena;
	struct attempt *attempt = arena_alloc(arena, sizeof(*attempt)), **end = &object->attempts;

	if (!attempt)
		return false;
	attempt->path = arena_string(arena, path);
	attempt->refusal = refusal ? arena_string(arena, refusal) : NULL;
	if (!attempt->path || (refusal && !attempt->refusal))
		return false;
	while (*end)
		end = &(*end)->next;
	*end = attempt;
	return true;
}

void object_note_attempt(struct object *object, const char *path, const char *refusal, ...)
{
	CLEANUP(buffer_deinit) struct buffer text = {};
	struct catalog *catalog = object->catalog;

	if (refusal) {
		va_list arguments;

		va_start(arguments, refusal);
		buffer_vprintf(&text, refusal, arguments);
		va_end(arguments);
		refusal = buffer_terminate(&text);
	}
	log_verbose(catalog->options.log, "%s: %s: %s", object->identity.path, path,
		    refusal ? refusal : "used");
	pthread_mutex_lock(&catalog->lock);
	if (text.failed || !append_attempt(object, path, refusal))
		catalog_note_out_of_memory(catalog);
	pthread_mutex_unlock(&catalog->lock);
}
