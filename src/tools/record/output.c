#include "tools/record/output.h"

#define MAX_QUEUED_PASSES 64
#define BOUNDARY_SPACING (4 * KIB)
#define MAX_BOUNDARIES 4096

struct pass {
	struct buffer records;
	unsigned int steps;
};

/* Keeps the first failure for output_finish(). */
static void note_outcome(struct output *output, struct error *error)
{
	if (error)
		output->failure = error_first(output->failure, error);
}

/* The recording must end, and output_finish() tells why. */
static struct error *stop_if_failed(const struct output *output)
{
	return output->failure ? error_stop() : NULL;
}

static struct error *note_boundary(struct output *output)
{
	typeof(output->boundaries) *known = &output->boundaries;
	u64 offset = writer_totals(output->writer).written;

	if (known->count && offset - *vector_last(known) < BOUNDARY_SPACING)
		return NULL;
	if (known->count == MAX_BOUNDARIES) {
		known->count /= 2;
		memmove(known->items, known->items + known->count, known->count * sizeof(offset));
	}
	TRY_ALLOC(vector_push(known, offset));
	return NULL;
}

static struct error *take_steps(struct output *output, unsigned int steps)
{
	if (steps & COMMIT_END_ROUND)
		TRY(writer_write_round(output->writer));
	if (steps & COMMIT_FLUSH)
		TRY(writer_flush(output->writer));
	output->size = writer_totals(output->writer).written;
	/* In between, the last compressed piece may end inside a record. */
	return steps || !output->compresses ? note_boundary(output) : NULL;
}

static void write_pass(void *context, void *argument)
{
	struct output *output = context;
	struct pass *pass = argument;

	if (!output->failure)
		note_outcome(output, writer_write(output->writer, buffer_bytes(&pass->records)) ?:
					     take_steps(output, pass->steps));
	buffer_deinit(&pass->records);
	free(pass);
}

static struct error *write_records(struct destination *destination, struct bytes records)
{
	struct output *output = container_of(destination, struct output, destination);

	if (output->threaded) {
		buffer_append(&output->gathered, records.data, records.size);
		return buffer_check(&output->gathered);
	}
	if (!output->failure)
		note_outcome(output, writer_write(output->writer, records));
	return stop_if_failed(output);
}

static struct error *commit(struct destination *destination, unsigned int steps)
{
	struct output *output = container_of(destination, struct output, destination);

	steps &= COMMIT_END_ROUND | COMMIT_FLUSH;
	if (!output->threaded) {
		if (!output->failure)
			note_outcome(output, take_steps(output, steps));
	} else if (steps || output->gathered.size) {
		struct pass *pass = malloc(sizeof(*pass));

		TRY_ALLOC(pass);
		*pass = (struct pass){ output->gathered, steps };
		output->gathered = (struct buffer){};
		/* A slow disk costs samples, which are counted, and not all memory. */
		job_queue_wait(&output->thread, MAX_QUEUED_PASSES);
		job_queue_submit(&output->thread, write_pass, output, pass);
	}
	return stop_if_failed(output);
}

struct error *output_open(struct output *output, const struct output_options *options)
{
	struct writer_options form = { .grows = true,
				       .bare = options->is_bare,
				       .compression_level = options->compression_level };

	*output = (struct output){ .destination = { write_records, commit },
				   .compresses = form.compression_level,
				   .threaded = !form.bare &&
					       (options->asynchronous || form.compression_level) };
	return writer_open(options->path, form, &output->writer);
}

void output_close(struct output *output)
{
	job_queue_deinit(&output->thread);
	writer_close(output->writer);
	error_destroy(output->failure);
	buffer_deinit(&output->gathered);
	vector_deinit(&output->boundaries);
	*output = (struct output){};
}

struct error *output_writer(struct output *output, struct writer **writer)
{
	struct error *error = commit(&output->destination, 0);

	job_queue_wait(&output->thread, 0);
	*writer = output->writer;
	return error ?: stop_if_failed(output);
}

static bool salvage(struct output *output)
{
	for (size_t left = output->boundaries.count; left; left--) {
		struct error *error =
			writer_cut_back(output->writer, output->boundaries.items[left - 1]) ?:
				writer_finish(output->writer);

		if (!error)
			return true;
		error_destroy(error);
	}
	return false;
}

struct error *output_finish(struct output *output)
{
	struct writer *writer;

	note_outcome(output, output_writer(output, &writer));
	if (!output->failure)
		note_outcome(output, writer_finish(writer));

	struct error *failure = atomic_exchange(&output->failure, NULL);

	if (failure && !writer_is_pipe(writer) && salvage(output))
		failure = error_wrap(failure, "the recording ends early, but is valid");
	output->size = writer_totals(writer).written;
	return failure;
}
