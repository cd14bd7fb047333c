/*
 * Notices modules that are loaded in mid-recording, of which the kernel says nothing, when a sample
 * falls outside its own text. For the watcher's thread. All zeros knows no module.
 */
#pragma once

#include "base/table.h"
#include "events/describe/kernel_maps.h"
#include "tools/record/capture/saver.h"

struct module_watch {
	struct table known; /* by address: a hash of the path and the ID */
	struct table seen_pages;
	s64 device_events;
	struct module_files files;
};

/* A module that the recording holds already. */
void module_watch_note(struct module_watch *watch, const struct mmap_record *mapping);

/* Amends the recording with each new module, and adds it to the activity's changes. */
void module_watch_check(struct module_watch *watch, const struct capture_services *services,
			struct activity *activity);

void module_watch_deinit(struct module_watch *watch);
