#include "views/synopsis.h"

#include "base/columns.h"
#include "views/units.h"

#define MOST_ROWS 6
#define LEAST_PERCENT 1.0
#define BUSY_PERCENT 2.0
#define NAME_COLUMNS 100

/* Where time went: to a function, and perhaps to the part of the system that it called. */
struct place {
	const char *function, *callee; /* the callee may be NULL */
};

struct synopsis_row {
	struct place place;
	u64 time;
	size_t order;
};

struct synopsis_list {
	struct interner places;
	VECTOR(struct synopsis_row) rows;
	u64 time;
	u64 stackless_time, estimated_time;
};

static void section_deinit(struct synopsis_list *section)
{
	interner_deinit(&section->places);
	vector_deinit(&section->rows);
}

/* Every wait ends up in these, so they tell how a thread waits and not why. */
static bool is_of_the_system(const struct profile_function *function)
{
	static const char *const libraries[] = { "libc.so", "libc-",   "libpthread", "libstdc++.",
						 "libc++.", "ld-musl", "[vdso]" };

	for (size_t i = 0; function->object_name && i < ARRAY_SIZE(libraries); i++) {
		if (starts_with(function->object_name, libraries[i]))
			return true;
	}
	return false;
}

/* The kernel's outermost frames say little, so this names what a frame within them shows. */
static const char *kernel_service(const char *function, const char *so_far)
{
	static const char *const system_calls[] = { "__x64_sys_",   "__ia32_sys_",  "__arm64_sys_",
						    "__riscv_sys_", "__s390x_sys_", "__se_sys_" };

	for (size_t i = 0; i < ARRAY_SIZE(system_calls); i++) {
		if (starts_with(function, system_calls[i]))
			return function + strlen(system_calls[i]);
	}
	if (strstr(function, "page_fault"))
		return "page faults";
	return so_far ?: "the kernel";
}

/* The innermost function of the program's own. Inlined ones count for what they are part of. */
static struct place find_place(const struct profile *profile, u32 stack)
{
	const u32 *locations = stack_locations(profile, stack);
	enum thread_state state = stack_labels(profile, stack)->state;
	u32 depth = stack_depth(profile, stack);
	bool is_called_by_user =
		depth && profile->locations.items[locations[depth - 1]].mode == CPU_MODE_USER;
	const char *callee = NULL;

	if (state == THREAD_RUNNABLE)
		return (struct place){
			frame_function(profile, profile->locations.items[*locations].first_frame)
				->name
		};
	/* The leaf of an estimate only says that it is one. */
	for (u32 i = state == THREAD_BLOCKED_ALIKE; i < depth; i++) {
		const struct profile_location *location = &profile->locations.items[locations[i]];
		const struct profile_function *function =
			frame_function(profile, location_outer_frame(location));

		if (location->mode == CPU_MODE_USER && !is_of_the_system(function))
			return (struct place){ function->name, callee };
		callee = location->mode == CPU_MODE_KERNEL && is_called_by_user ?
				 kernel_service(function->name, callee) :
				 function->name;
	}
	return (struct place){ callee ?: thread_state_frame(state, true) };
}

/* A runtime has few ways to wait, so its caller says more. Names of stubs have no punctuation. */
static const char *find_generated_function(const struct profile *profile, u32 stack)
{
	for (struct stack_walk walk = stack_walk(profile, stack, false); stack_walk_next(&walk);) {
		const struct profile_function *function = frame_function(profile, walk.frame);

		if (function->kind == FUNCTION_JIT && strpbrk(function->name, ":."))
			return function->name;
	}
	return NULL;
}

static struct error *add_stack(struct synopsis_list *section, const struct profile *profile,
			       u32 stack)
{
	struct place place = find_place(profile, stack);
	u64 time = stack_value(profile, stack, PROFILE_PERIOD);

	if (thread_state_is_blocked(stack_labels(profile, stack)->state))
		place.function = find_generated_function(profile, stack) ?: place.function;

	u32 number = interner_add(&section->places, &place, sizeof(place));

	TRY_ALLOC(number != INTERNER_NONE);
	if (number == section->rows.count)
		TRY_ALLOC(vector_push(&section->rows,
				      ((struct synopsis_row){ place, .order = number })));
	section->rows.items[number].time += time;
	section->time += time;
	if (!stack_labels(profile, stack)->has_call_chain)
		section->stackless_time += time;
	else if (stack_labels(profile, stack)->state == THREAD_BLOCKED_ALIKE)
		section->estimated_time += time;
	return NULL;
}

static int compare_rows(const void *a, const void *b)
{
	const struct synopsis_row *first = a, *second = b;

	return COMPARE(second->time, first->time) ?: COMPARE(first->order, second->order);
}

static double in_seconds(u64 time)
{
	return (double)time / NSEC_PER_SEC;
}

static void print_name(const char *name, struct buffer *out)
{
	size_t start = out->size;
	const char *version = strstr(name, "@GLIBC");

	buffer_append(out, name, version ? strcspn(name, "@") : strlen(name));
	cell_cut(out, start, NAME_COLUMNS);
}

static void print_section(struct synopsis_list *section, const char *title, size_t most_rows,
			  struct buffer *out)
{
	buffer_printf(out, "%s for %.3f s\n", title, in_seconds(section->time));
	vector_sort(&section->rows, compare_rows);
	for (size_t i = 0; i < MIN(section->rows.count, most_rows); i++) {
		const struct synopsis_row *row = &section->rows.items[i];
		double percent = percent_of(row->time, section->time);

		if (percent < LEAST_PERCENT)
			break;
		buffer_printf(out, "  %5.1f%% %8.3f s  ", percent, in_seconds(row->time));
		print_name(row->place.function, out);
		if (row->place.callee) {
			buffer_string(out, ", in ");
			print_name(row->place.callee, out);
		}
		buffer_char(out, '\n');
	}
}

static void print_trust(const struct tally *tally, u64 time, u64 stackless_time, u64 estimated_time,
			struct buffer *out)
{
	u64 unwound = 0, unnamed = 0;

	for (enum stack_end end = 0; end < STACK_END_COUNT; end++)
		unwound += end == STACK_NOT_UNWOUND ? 0 : tally->stack_ends[end];
	vector_for_each(entry, &tally->unnamed)
		unnamed += entry->frames;
	buffer_printf(out, "%.1f%% of that time has a stack",
		      percent_of(time - stackless_time, time));
	if (percent_of(estimated_time, time) >= LEAST_PERCENT)
		buffer_printf(out, " (%.1f%% that of a like wait)",
			      percent_of(estimated_time, time));
	if (unwound)
		buffer_printf(out, ", %.1f%% of %" PRIu64 " stacks are whole",
			      percent_of(tally->stack_ends[STACK_COMPLETE], unwound), unwound);
	if (tally->frames)
		buffer_printf(out, ", %.1f%% of frames have names",
			      percent_of(tally->frames - unnamed, tally->frames));
	buffer_string(out, ".\n");
}

/* Each thread's running time, by its ID. */
static struct error *sum_threads(const struct profile *profile, struct table *threads, u64 *total)
{
	for (u32 stack = 0; stack < profile->stacks.count; stack++) {
		struct table_slot *slot =
			table_insert(threads, (u32)stack_thread(profile, stack)->tid);

		TRY_ALLOC(slot);
		slot->number += stack_value(profile, stack, PROFILE_ON_CPU);
		*total += stack_value(profile, stack, PROFILE_ON_CPU);
	}
	return NULL;
}

/* A runtime keeps many helpers, whose waiting would bury that of the threads that do the work. */
static bool hardly_ran(const struct profile_thread *thread, const struct table *threads, u64 total)
{
	return thread->tid != thread->pid &&
	       percent_of(table_find(threads, (u32)thread->tid)->number, total) < BUSY_PERCENT;
}

struct error *synopsis_print(const struct profile *profile, const struct tally *tally,
			     struct buffer *out)
{
	CLEANUP(section_deinit) struct synopsis_list running = {};
	CLEANUP(section_deinit) struct synopsis_list waiting = {};
	CLEANUP(section_deinit) struct synopsis_list idle = {};
	CLEANUP(table_deinit) struct table threads = {};
	u64 ran = 0;

	TRY(sum_threads(profile, &threads, &ran));
	for (u32 stack = 0; stack < profile->stacks.count; stack++) {
		struct synopsis_list *section = &running;

		if (stack_value(profile, stack, PROFILE_OFF_CPU))
			section = hardly_ran(stack_thread(profile, stack), &threads, ran) ?
					  &idle :
					  &waiting;
		TRY(add_stack(section, profile, stack));
	}
	buffer_printf(out, "%zu thread%s ", threads.count, threads.count == 1 ? "" : "s");
	print_section(&running, "ran", MOST_ROWS, out);
	if (waiting.time)
		print_section(&waiting,
			      idle.time ? "The main and the busy ones waited" : "and waited",
			      MOST_ROWS, out);
	if (idle.time)
		print_section(&idle, "Those that hardly ran waited", MOST_ROWS / 2, out);
	print_trust(tally, running.time + waiting.time + idle.time,
		    running.stackless_time + waiting.stackless_time + idle.stackless_time,
		    waiting.estimated_time + idle.estimated_time, out);
	return buffer_check(out);
}
