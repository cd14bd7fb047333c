/* A host for libperfsym. Its first argument chooses what it does; see test_library.py. */
#include <inttypes.h>
#include <perfsym.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "api/arrow.h"

static struct perfsym_options options = { .size = sizeof(options),
					  .flags = PERFSYM_INLINE_FRAMES | PERFSYM_BRANCHES |
						   PERFSYM_TIME_INDEX };

static bool succeeds(struct perfsym_error *error)
{
	if (error)
		printf("error: %s\n", perfsym_error_message(error));
	perfsym_error_free(error);
	return !error;
}

static void print_stack(const struct perfsym_stack *stack)
{
	for (size_t i = 0; i < stack->count; i++)
		printf("%s ", stack->frames[i]->function ?: stack->frames[i]->reason);
}

static void print_field(const struct perfsym_field *field)
{
	printf("%s=", field->name);
	if (field->type == PERFSYM_FIELD_SIGNED)
		printf("%" PRId64, (int64_t)field->number);
	else if (field->type == PERFSYM_FIELD_UNSIGNED)
		printf("%" PRIu64, field->number);
	for (size_t i = 0; i < field->size; i++)
		printf(field->type == PERFSYM_FIELD_STRING ? "%c" : "%02x",
		       ((const u8 *)field->data)[i]);
	printf(" ");
}

static void print_samples(const char *path, long most)
{
	struct perfsym_recording *recording;
	const struct perfsym_sample *sample;

	if (!succeeds(perfsym_recording_open(path, &options, &recording)))
		return;
	while (most-- && succeeds(perfsym_recording_next(recording, &sample)) && sample) {
		print_stack(sample->stack);
		for (size_t i = 0; i < sample->field_count; i++)
			print_field(sample->fields[i]);
		for (size_t i = 0; i < sample->branch_count; i++) {
			const struct perfsym_branch *branch = sample->branches[i];

			printf("%s>%s/%u/%u ", branch->from->function, branch->to->function,
			       branch->cycles, branch->flags);
		}
		if (sample->data_address)
			printf("%" PRIu64 "/%" PRIu64 "/%" PRIu64, sample->data_address,
			       sample->weight, sample->data_source);
		printf("\n");
	}
	perfsym_recording_close(recording);
}

/* The column is read after all else is released, which a consumer is free to do. */
static void print_periods(const char *path, const char *table)
{
	struct perfsym_profile *parts[2], *merged;
	struct ArrowArrayStream stream;
	struct ArrowSchema schema;
	struct ArrowArray batch, column = {};

	if (!succeeds(perfsym_profile_read(path, &options, parts)))
		return;
	parts[1] = parts[0];

	bool is_exported = succeeds(perfsym_profile_merge(parts, 2, &merged)) &&
			   succeeds(perfsym_profile_table(merged, table, &stream));

	perfsym_profile_close(parts[0]);
	perfsym_profile_close(merged);
	if (!is_exported || stream.get_schema(&stream, &schema) || stream.get_next(&stream, &batch))
		return;
	for (s64 i = 0; i < schema.n_children; i++) {
		if (strcmp(schema.children[i]->name, "period") == 0) {
			column = *batch.children[i];
			batch.children[i]->release = NULL;
		}
	}
	schema.release(&schema);
	batch.release(&batch);
	stream.release(&stream);
	for (s64 i = 0; i < column.length; i++)
		printf("%" PRIu64 "\n", ((const u64 *)column.buffers[1])[i]);
	if (column.release)
		column.release(&column);
}

static void print_addresses(s32 pid, char **addresses)
{
	struct perfsym_process *process;
	const struct perfsym_stack *stack;

	if (!succeeds(perfsym_process_open(pid, &options, &process)))
		return;
	for (; *addresses; addresses++) {
		if (!succeeds(perfsym_process_symbolize(process, strtoull(*addresses, NULL, 16),
							&stack)))
			continue;
		print_stack(stack);
		printf("\n");
	}
	perfsym_process_close(process);
}

int main(UNUSED int argc, char **argv)
{
	options.jobs = strtoul(getenv("JOBS") ?: "0", NULL, 10);
	options.comms = getenv("COMMS");
	options.symbols = getenv("SYMBOLS");
	options.kallsyms = getenv("KALLSYMS");
	if (getenv("MAPS"))
		perfsym_map_files();
	if (strcmp(argv[1], "samples") == 0)
		print_samples(argv[2], strtol(argv[3] ?: "-1", NULL, 10));
	else if (strcmp(argv[1], "periods") == 0)
		print_periods(argv[2], argv[3]);
	else
		print_addresses((s32)strtol(argv[2], NULL, 10), argv + 3);
	return 0;
}
