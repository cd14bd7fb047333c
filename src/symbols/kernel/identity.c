#include "symbols/kernel/identity.h"

#include "formats/kernel/module_list.h"
#include "store/origin.h"
#include "symbols/kernel/module.h"

struct build_id kernel_object_build_id(struct object *object)
{
	if (object->identity.build_id.size || object->identity.guest)
		return object->identity.build_id;

	const struct origin *origin = origin_of(&object->catalog->store);

	if (origin->kernel != LIKENESS_SAME || origin->elsewhere)
		return (struct build_id){};
	if (object->identity.kind == OBJECT_KERNEL) {
		struct kernel_image *image = kernel_image_of(object);

		if (!kernel_image_is_nameless(image) || kallsyms_source(image, SOURCE_RUNNING))
			return origin->running_kernel_id;
		return (struct build_id){};
	}
	if (origin->boot == LIKENESS_SAME)
		return running_module_build_id(module_range_of(object)->name);
	return (struct build_id){};
}
