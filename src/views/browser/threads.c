#include "views/browser/threads.h"

#include "base/table.h"
#include "views/report/merge_sort.h"
#include "views/report/report.h"

struct busy_thread {
	const struct profile_thread *thread;
	u64 period;
};

struct thread_list {
	VECTOR(struct busy_thread) threads;
	struct table by_tid;
	u64 period;
};

static void thread_list_deinit(struct thread_list *list)
{
	vector_deinit(&list->threads);
	table_deinit(&list->by_tid);
}

static struct error *count_stack(struct thread_list *list, const struct profile *profile, u32 stack)
{
	struct busy_thread busy = { stack_thread(profile, stack), 0 };
	u64 period = stack_value(profile, stack, PROFILE_PERIOD);
	struct table_slot *slot = table_insert(&list->by_tid, (u32)busy.thread->tid);

	TRY_ALLOC(slot);
	if (!slot->number) {
		TRY_ALLOC(vector_push(&list->threads, busy));
		slot->number = list->threads.count;
	}
	list->threads.items[slot->number - 1].period += period;
	list->period += period;
	return NULL;
}

static int compare_threads(const void *left, const void *right, UNUSED const void *context)
{
	const struct busy_thread *a = left, *b = right;

	return COMPARE(b->period, a->period);
}

static void write_thread(void *context, size_t index, struct page_line *line)
{
	const struct thread_list *list = context;
	const struct busy_thread *busy = &list->threads.items[index];

	line->percent = percent_of(busy->period, list->period);
	buffer_printf(&line->text, "%9.2f%%", line->percent);
	line->heat_end = line->text.size;
	buffer_printf(&line->text, "  %7d  %7d  %s", busy->thread->pid, busy->thread->tid,
		      busy->thread->last_comm);
}

struct error *choose_thread(struct screen *screen, const struct profile *profile,
			    const struct profile_event *event, const struct profile_thread **chosen)
{
	CLEANUP(thread_list_deinit) struct thread_list list = {};

	for (u32 stack = 0; stack < profile->stacks.count; stack++) {
		const struct profile_labels *labels = stack_labels(profile, stack);

		if (&profile->events.items[labels->event] == event && !labels->excluded)
			TRY(count_stack(&list, profile, stack));
	}
	TRY_ALLOC(merge_sort(list.threads.items, list.threads.count, sizeof(*list.threads.items),
			     compare_threads, NULL));

	struct page page = {
		.title = "Threads",
		.heading = "  Overhead      Pid      Tid  Command",
		.foot = "Enter zoom into the thread   q back",
		.count = list.threads.count,
		.write = write_thread,
		.context = &list,
		.position = &(struct cursor_position){},
	};
	int key = screen_show(screen, &page);

	*chosen = NULL;
	if (list.threads.count && (key == SCREEN_ENTER || key == SCREEN_RIGHT))
		*chosen = list.threads.items[page.position->selected].thread;
	return NULL;
}
