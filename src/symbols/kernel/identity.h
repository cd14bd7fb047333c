/* The build IDs of a kernel and its modules, for tools that write them down. */
#pragma once

#include "symbols/object.h"

/*
 * For OBJECT_KERNEL and OBJECT_MODULE: the recorded ID; failing that, the running kernel's or
 * module's if the recording is of this boot; else none. It reads kallsyms only where nothing else
 * shows which kernel was recorded.
 */
struct build_id kernel_object_build_id(struct object *object);
