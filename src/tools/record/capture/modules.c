#include "tools/record/capture/modules.h"

#include "events/host/system_file.h"
#include "tools/record/capture/saver.h"

static u64 fingerprint(const struct mmap_record *mapping)
{
	return hash_bytes(mapping->path, strlen(mapping->path)) ^
	       hash_bytes(mapping->build_id.bytes, mapping->build_id.size);
}

void module_watch_note(struct module_watch *watch, const struct mmap_record *mapping)
{
	struct table_slot *slot = table_insert(&watch->known, mapping->start);

	if (slot)
		slot->number = fingerprint(mapping);
}

/* A module that takes the place of another shows only in the count of uevents. */
static bool may_have_changed(struct module_watch *watch, const struct batch *batch)
{
	s64 device_events = system_number(0, "/sys/kernel/uevent_seqnum");
	bool changed = device_events != watch->device_events;

	watch->device_events = device_events;
	vector_for_each(hit, &batch->hits) {
		if (hit->pid == KERNEL_PID && !table_find(&watch->seen_pages, hit->page))
			changed |= table_insert(&watch->seen_pages, hit->page) != NULL;
	}
	return changed;
}

void module_watch_check(struct module_watch *watch, struct capture *capture, struct batch *batch)
{
	CLEANUP(module_list_deinit) struct module_list list = {};
	struct change change = { .kind = CHANGE_MAP,
				 .mode = CPU_MODE_KERNEL,
				 .file_number = batch->file_number,
				 .origin = batch->first_kernel_hit };
	size_t before = batch->changes.count;

	if (!change.origin.attr || !may_have_changed(watch, batch))
		return;
	change.origin.id.time--;
	kernel_read_modules(&list);

	CLEANUP(table_deinit) struct table earlier = watch->known;

	watch->known = (struct table){};
	vector_for_each(module, &list.modules) {
		if (!kernel_module_mapping(capture->options.host, &watch->files, &list, module,
					   &change.mapping))
			continue;

		const struct table_slot *slot = table_find(&earlier, change.mapping.start);

		module_watch_note(watch, &change.mapping);
		if ((!slot || slot->number != fingerprint(&change.mapping)) &&
		    vector_push(&batch->changes, change))
			capture_amend(capture, &change, &change.mapping.build_id);
	}
	if (batch->changes.count > before)
		saver_save_kallsyms(capture);
}

void module_watch_deinit(struct module_watch *watch)
{
	table_deinit(&watch->known);
	table_deinit(&watch->seen_pages);
	module_files_deinit(&watch->files);
}
