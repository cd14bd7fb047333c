#include "state/scene.h"

static const struct mapping *find_user(const struct scene *scene, u64 address)
{
	const struct mapping *mapping = space_find(scene->jit, address);

	if (mapping)
		return mapping;
	mapping = space_find(scene->user, address);
	if (unlikely(scene->inherited_code.object) && mapping &&
	    mapping->object->identity.kind == OBJECT_JIT &&
	    mapping->object != scene->inherited_code.object)
		return &scene->inherited_code;
	return mapping ? mapping : space_find(scene->before_exec, address);
}

static const struct kernel_layout *kernel_of(const struct scene *scene, enum cpu_mode mode)
{
	if (mode == CPU_MODE_KERNEL)
		return &scene->kernel;
	return mode == CPU_MODE_GUEST_KERNEL ? &scene->guest_kernel : NULL;
}

const struct mapping *scene_find(const struct scene *scene, enum cpu_mode mode, u64 address)
{
	const struct kernel_layout *kernel = kernel_of(scene, mode);

	if (kernel)
		return kernel_layout_find(kernel, address);
	/* Recordings hold no mappings of a hypervisor or of a guest's processes. */
	return mode == CPU_MODE_USER ? find_user(scene, address) : NULL;
}

size_t scene_read_code(const struct scene *scene, enum cpu_mode mode, u64 address, void *code,
		       size_t size)
{
	const struct kernel_layout *kernel = kernel_of(scene, mode);

	if (kernel)
		return kernel_layout_read_code(kernel, address, code, size);

	const struct mapping *mapping = scene_find(scene, mode, address);

	return mapping ? mapping_read_code(mapping, address, code, size) : 0;
}

void scene_release(struct scene *scene)
{
	space_release(&scene->jit);
	space_release(&scene->user);
	space_release(&scene->before_exec);
	kernel_layout_release(&scene->kernel);
	kernel_layout_release(&scene->guest_kernel);
}
