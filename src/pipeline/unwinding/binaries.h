/* Answers the unwinder's questions about code from a scene and its objects. */
#pragma once

#include "state/scene.h"
#include "unwind/code_map.h"

/* The user address space of a scene, which it borrows. Each binary's handle is its object. */
struct code_map scene_code_map(const struct scene *scene);

/*
 * Whether a call instruction ends at this offset of a process's object. For a file whose symbols
 * are at hand and whose code is not, that is assumed.
 */
bool object_follows_call(struct object *object, u64 offset);
