#include "symbols/object.h"

#include "formats/kernel/module_list.h"
#include "symbols/catalog.h"

/* The kernel knows wp-512.ko.xz as wp_512. */
static void append_module_name(const char *file, struct buffer *name)
{
	if (!strstr(file, ".ko")) {
		buffer_string(name, file);
		return;
	}
	buffer_char(name, '[');
	module_name_from_path(file, name);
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

struct file_query object_query(struct object *object)
{
	return (struct file_query){ &object->catalog->store, &object->identity, &object->attempts };
}

void object_note_attempt(struct object *object, const char *path, const char *refusal, ...)
{
	CLEANUP(buffer_deinit) struct buffer text = {};
	const struct file_query query = object_query(object);

	if (refusal) {
		va_list arguments;

		va_start(arguments, refusal);
		buffer_vprintf(&text, refusal, arguments);
		va_end(arguments);
		refusal = buffer_terminate(&text);
	}
	if (text.failed)
		catalog_note_out_of_memory(object->catalog);
	query_note_attempt(&query, path, refusal);
}
