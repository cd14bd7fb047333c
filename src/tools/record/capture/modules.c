#include "tools/record/capture/modules.h"

#include "events/host/system_file.h"

static u64 hash_module(const struct mmap_record *mapping)
{
	return hash_bytes(mapping->path, strlen(mapping->path)) ^
	       hash_bytes(mapping->build_id.bytes, mapping->build_id.size);
}

void module_watch_note(struct module_watch *watch, const struct mmap_record *mapping)
{
	struct table_slot *slot = table_insert(&watch->known, mapping->start);

	if (slot)
		slot->number = hash_module(mapping);
}

/* A module that takes the place of another shows only in the count of uevents. */
static bool may_have_changed(struct module_watch *watch, const struct activity *activity)
{
	s64 device_events = system_number(0, "/sys/kernel/uevent_seqnum");
	bool changed = device_events != watch->device_events;

	watch->device_events = device_events;
	vector_for_each(hit, &activity->hits) {
		if (hit->pid == KERNEL_PID && !table_find(&watch->seen_pages, hit->page))
			changed |= table_insert(&watch->seen_pages, hit->page) != NULL;
	}
	return changed;
}

void module_watch_check(struct module_watch *watch, const struct capture_services *services,
			struct activity *activity)
{
	CLEANUP(module_list_deinit) struct module_list list = {};
	struct change change = { .kind = CHANGE_MAP,
				 .mode = CPU_MODE_KERNEL,
				 .part = activity->part,
				 .origin = activity->first_kernel_hit };
	size_t before = activity->changes.count;

	if (!change.origin.attr || !may_have_changed(watch, activity))
		return;
	change.origin.id.time--;
	kernel_read_modules(&list);

	CLEANUP(table_deinit) struct table earlier = watch->known;

	watch->known = (struct table){};
	vector_for_each(module, &list.modules) {
		if (!kernel_module_mapping(services->options->host, &watch->files, &list, module,
					   &change.mapping))
			continue;

		const struct table_slot *slot = table_find(&earlier, change.mapping.start);

		module_watch_note(watch, &change.mapping);
		if ((!slot || slot->number != hash_module(&change.mapping)) &&
		    vector_push(&activity->changes, change))
			amendments_add(services->amendments, &change, &change.mapping.build_id, 0);
	}
	if (activity->changes.count > before)
		saver_save_kallsyms(services->saver);
}

void module_watch_deinit(struct module_watch *watch)
{
	table_deinit(&watch->known);
	table_deinit(&watch->seen_pages);
	module_files_deinit(&watch->files);
}
