#include "symbols/kernel/running.h"

#include "symbols/kernel/prefetch.h"

/* Enough to get past the per-CPU variables, at the cost of a fraction of a millisecond. */
#define LINES_COMPARED 1000

struct running {
	struct once once;
	struct kallsyms table;
	struct error *error;

	atomic_bool wanted, cancelled;
	bool started;
	pthread_t thread;
};

static struct error *read_table(struct kallsyms *table, struct kallsyms_limits limits)
{
	CLEANUP(kallsyms_reader_deinit) struct kallsyms_reader reader = {};

	TRY(kallsyms_reader_open(&reader, RUNNING_KALLSYMS, false));
	return kallsyms_read(table, &reader, limits);
}

static void load(struct running *running)
{
	if (once_begin(&running->once)) {
		running->error =
			read_table(&running->table,
				   (struct kallsyms_limits){ .cancelled = &running->cancelled });
		once_end(&running->once);
	}
}

static void *create(UNUSED struct catalog *catalog)
{
	return calloc(1, sizeof(struct running));
}

static void destroy(void *state)
{
	struct running *running = state;

	running->cancelled = true;
	if (running->started)
		pthread_join(running->thread, NULL);
	kallsyms_deinit(&running->table);
	error_destroy(running->error);
	free(running);
}

static struct running *running_of(struct catalog *catalog)
{
	return catalog_slot(catalog, CATALOG_KERNEL, create, destroy);
}

void kernel_prefetch(struct catalog *catalog)
{
	struct running *running = running_of(catalog);

	if (running && !running->started)
		running->wanted = true;
}

static void *read_ahead(void *argument)
{
	struct catalog *catalog = argument;

	load(running_of(catalog));
	catalog->busy_threads--;
	return NULL;
}

void running_kallsyms_start(struct catalog *catalog)
{
	struct running *running = running_of(catalog);

	if (!running || !atomic_exchange(&running->wanted, false))
		return;
	catalog->busy_threads++;
	running->started = pthread_create(&running->thread, NULL, read_ahead, catalog) == 0;
	/* Without a thread, the first to need the table reads it. */
	catalog->busy_threads -= !running->started;
}

const struct error *running_kallsyms(struct catalog *catalog, const struct kallsyms **table)
{
	struct running *running = running_of(catalog);

	TRY_ALLOC(running);
	load(running);
	*table = &running->table;
	return running->error;
}

static bool lists(const struct kallsyms *table, u64 address, const char *name)
{
	const struct kallsyms_symbol *last = vector_floor(&table->core, address, address);

	for (size_t count = last ? last - table->core.items + 1 : 0; count; count--) {
		const struct kallsyms_symbol *symbol = &table->core.items[count - 1];

		if (symbol->address != address)
			break;
		if (strcmp(kallsyms_name(table, symbol), name) == 0)
			return true;
	}
	return false;
}

bool running_kallsyms_begin_like(const struct kallsyms *copy)
{
	CLEANUP(kallsyms_deinit) struct kallsyms head = {};
	struct error *error =
		read_table(&head, (struct kallsyms_limits){ .max_lines = LINES_COMPARED });
	u64 shift = kallsyms_address_of(copy, "_stext") - kallsyms_address_of(&head, "_stext");

	if (error || !kallsyms_address_of(&head, "_stext")) {
		error_destroy(error);
		return true;
	}
	vector_for_each(symbol, &head.core) {
		if (kallsyms_is_code((char)symbol->type) &&
		    !lists(copy, symbol->address + shift, kallsyms_name(&head, symbol)))
			return false;
	}
	return true;
}
