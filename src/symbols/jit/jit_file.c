#include "symbols/jit/jit_file.h"

#include "store/jit_search.h"

bool jit_file_find(struct jit_file *file)
{
	if (once_begin(&file->found)) {
		const struct jit_writer writer = { file->pid, file->born, file->is_dump };
		enum trust trust;

		file->path =
			jit_search(object_query(&file->object), &writer, &trust, &file->reason);
		file->object.unverified = trust == TRUST_UNVERIFIED;
		once_end(&file->found);
	}
	return file->path;
}

void jit_file_note_error(struct jit_file *file, struct error *error)
{
	if (error->code == ERROR_NO_MEMORY)
		catalog_note_out_of_memory(file->object.catalog);
	else
		log_loss(file->object.catalog->options.log, "%s", error->message);
	error_destroy(error);
}

const char *jit_object_path(struct object *object)
{
	struct jit_file *file = container_of(object, struct jit_file, object);

	return jit_file_find(file) ? file->path : NULL;
}
