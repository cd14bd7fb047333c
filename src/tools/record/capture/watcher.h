/* Opens each file as it is mapped, and follows which are hit. One thread at a time. */
#pragma once

#include "tools/record/capture/saver.h"

struct watcher;

/* NULL when memory runs out. `own_vdso` may be NULL. */
struct watcher *watcher_create(const struct capture_services *services,
			       const struct elf_file *own_vdso);

/* Keeps the activity. Once it has yielded all its amendments, one fewer is outstanding. */
void watcher_take(struct watcher *watcher, struct activity *activity);

/* The build ID table of the objects that were hit. */
void watcher_compose_table(const struct watcher *watcher, struct composer *table);

/* Gives the saver its last jobs. */
void watcher_destroy(struct watcher *watcher);
