/* Answers the unwinder's questions about code from a scene and its objects. */
#pragma once

#include "state/scene.h"
#include "unwind/code_map.h"

/* The user address space of a scene, which it borrows. Each binary's handle is its object. */
struct code_map scene_code_map(const struct scene *scene);
