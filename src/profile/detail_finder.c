#include "profile/detail_finder.h"

#include "formats/perfdata/features.h"
#include "profile/branch_history.h"

#define CACHE_LINE_OF_DATA ((u64)64)

enum running_state {
	NOT_SEEN,
	ON_CPU,
	OFF_CPU,
};

static bool wants(const struct detail_options *options, enum detail detail)
{
	return options->wanted & BIT(detail);
}

void details_configure_view(const struct detail_options *options, struct view *view)
{
	if (wants(options, DETAIL_CGROUP))
		view_want(view, RECORD_CGROUP);
	if (wants(options, DETAIL_PARALLELISM)) {
		view_want(view, RECORD_SWITCH);
		view_want(view, RECORD_SWITCH_CPU_WIDE);
		view_want(view, RECORD_EXIT);
	}
	if (wants(options, DETAIL_CGROUP) || wants(options, DETAIL_PARALLELISM)) {
		view->serial = true;
		view->any_order = false;
	}
}

static struct error *set_state(struct detail_finder *finder, s32 tid, enum running_state state)
{
	/* Thread 0 is the idle one of every CPU. */
	if (tid <= 0)
		return NULL;

	struct table_slot *slot = table_insert(&finder->thread_states, tid);

	TRY_ALLOC(slot);
	finder->running_threads += (state == ON_CPU) - (slot->number == ON_CPU);
	slot->number = state;
	return NULL;
}

static struct error *note_cgroup(struct detail_finder *finder, const struct record *record)
{
	struct cursor body = record_body(record);
	struct table_slot *slot = table_insert(&finder->cgroup_paths, cursor_u64(&body));

	TRY_ALLOC(slot && (slot->pointer = (void *)builder_keep_text(finder->builder,
								     cursor_string(&body))));
	return NULL;
}

struct error *details_note_record(struct detail_finder *finder, const struct item *item)
{
	const struct record *record = &item->record;

	if (record->type == RECORD_CGROUP)
		return note_cgroup(finder, record);
	if (!item->scene || !wants(finder->options, DETAIL_PARALLELISM))
		return NULL;
	switch (record->type) {
	case RECORD_SWITCH:
	case RECORD_SWITCH_CPU_WIDE:
		return set_state(finder, item->scene->tid,
				 record->misc & MISC_SWITCH_OUT ? OFF_CPU : ON_CPU);
	case RECORD_EXIT:
		return set_state(finder, item->scene->tid, OFF_CPU);
	case RECORD_COMM:
		/* A command is already running when its events are enabled. */
		return record->misc & MISC_COMM_EXEC ? set_state(finder, item->scene->tid, ON_CPU) :
						       NULL;
	default:
		return NULL;
	}
}

static struct error *count_running(struct detail_finder *finder, s32 tid, u64 *count)
{
	struct table_slot *slot = table_insert(&finder->thread_states, (u32)tid);
	u32 cpus = finder->recording->environment.cpus_available;

	TRY_ALLOC(slot);

	enum running_state state = slot->number;

	/* It has run since before the recording began. */
	if (state == NOT_SEEN)
		TRY(set_state(finder, tid, ON_CPU));
	*count = finder->running_threads + (state == OFF_CPU);
	/* Lost records can leave threads behind that seem to run. */
	*count = MAX(cpus ? MIN(*count, cpus) : *count, 1);
	return NULL;
}

static s32 socket_of(const struct recording *recording, u32 cpu)
{
	struct cpu_position position;

	return features_locate_cpu(recording, cpu, &position) ? position.socket : -1;
}

static struct error *keep_text(struct detail_finder *finder, const char **text)
{
	*text = builder_keep_text(finder->builder, buffer_terminate(&finder->text));
	TRY_ALLOC(*text && !finder->text.failed);
	finder->text.size = 0;
	return NULL;
}

static struct error *name_data(struct detail_finder *finder, const struct item *item,
			       const struct sample *sample, struct profile_details *details)
{
	const struct location *data =
		resolver_locate_any_mode(finder->resolver, item->scene, sample->mode, sample->addr)
			.location;

	if (data->symbol.name) {
		buffer_printf(&finder->text, "%s+0x%" PRIx64, data->symbol.name,
			      data->symbol.offset);
		TRY(keep_text(finder, &details->texts[DETAIL_DATA_ADDRESS]));
	}
	if (data->object) {
		object_short_name(data->object, &finder->text);
		TRY(keep_text(finder, &details->texts[DETAIL_DATA_OBJECT]));
		details->texts[DETAIL_CACHE_LINE] = details->texts[DETAIL_DATA_OBJECT];
	}
	return NULL;
}

static struct error *keep_history(struct detail_finder *finder, const struct sample *sample,
				  const struct branch_history **history)
{
	branch_history_write(sample, &finder->text);
	TRY_ALLOC(!finder->text.failed &&
		  (*history = builder_keep(finder->builder, finder->text.data, finder->text.size)));
	finder->text.size = 0;
	return NULL;
}

static u64 slice_of(const struct detail_options *options, u64 time)
{
	u64 passed = time - MIN(time, options->time_origin);

	return options->time_quantum ? passed - passed % options->time_quantum : passed;
}

static struct error *describe(struct detail_finder *finder, const struct item *item,
			      const struct sample *sample, struct profile_details *details)
{
	const struct detail_options *options = finder->options;

	*details = (struct profile_details){
		.numbers = {
			[DETAIL_TIME] = slice_of(options, item->record.time),
			[DETAIL_CODE_ADDRESS] = sample->ip,
			[DETAIL_CODE_PAGE_SIZE] = sample->code_page_size,
			[DETAIL_WEIGHT] = sample->weight,
			[DETAIL_INSTRUCTION_LATENCY] = sample->weight2,
			[DETAIL_RETIRE_LATENCY] = sample->weight3,
			[DETAIL_DATA_SOURCE] = sample->data_src,
			[DETAIL_DATA_ADDRESS] = sample->addr,
			[DETAIL_CACHE_LINE] = sample->addr & ~(CACHE_LINE_OF_DATA - 1),
			[DETAIL_PHYSICAL_ADDRESS] = sample->phys_addr,
			[DETAIL_DATA_PAGE_SIZE] = sample->data_page_size,
			[DETAIL_CGROUP] = sample->cgroup,
		},
		.texts[DETAIL_CGROUP] = table_get(&finder->cgroup_paths, sample->cgroup),
	};
	if (wants(options, DETAIL_SOCKET))
		details->numbers[DETAIL_SOCKET] = socket_of(finder->recording, sample->id.cpu);
	if (wants(options, DETAIL_PARALLELISM))
		TRY(count_running(finder, item->scene->tid, &details->numbers[DETAIL_PARALLELISM]));
	if (wants(options, DETAIL_DATA_ADDRESS) || wants(options, DETAIL_DATA_OBJECT) ||
	    wants(options, DETAIL_CACHE_LINE))
		TRY(name_data(finder, item, sample, details));
	if (wants(options, DETAIL_BRANCH_HISTORY))
		TRY(keep_history(finder, sample, &details->history));
	for (enum detail detail = 0; detail < DETAIL_COUNT; detail++) {
		if (!wants(options, detail)) {
			details->numbers[detail] = 0;
			details->texts[detail] = NULL;
		}
	}
	return NULL;
}

struct error *details_find(struct detail_finder *finder, const struct item *item,
			   const struct sample *sample, const struct profile_details **result)
{
	struct profile_details details;

	TRY(describe(finder, item, sample, &details));

	u32 number = interner_add(&finder->known, &details, sizeof(details));

	TRY_ALLOC(number != INTERNER_NONE);
	if (number == finder->kept.count) {
		TRY_ALLOC(*result = builder_keep(finder->builder, &details, sizeof(details)));
		TRY_ALLOC(vector_push(&finder->kept, *result));
	}
	*result = finder->kept.items[number];
	return NULL;
}

void detail_finder_deinit(struct detail_finder *finder)
{
	table_deinit(&finder->cgroup_paths);
	table_deinit(&finder->thread_states);
	interner_deinit(&finder->known);
	vector_deinit(&finder->kept);
	buffer_deinit(&finder->text);
}
