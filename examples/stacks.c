/*
 * Prints each sample of a recording with its frames.
 *
 *	cc stacks.c $(pkg-config --cflags --libs perfsym) -o stacks && ./stacks perf.data
 */
#include <inttypes.h>
#include <perfsym.h>
#include <stdio.h>

static void print_sample(const struct perfsym_sample *sample)
{
	printf("%s %" PRId32 " %s %" PRIu64 "\n", sample->comm, sample->tid, sample->event,
	       sample->period);
	for (size_t i = 0; i < sample->stack->count; i++) {
		const struct perfsym_frame *frame = sample->stack->frames[i];

		if (frame->function)
			printf("\t%s%s\n", frame->function, frame->inlined ? " (inlined)" : "");
		else
			printf("\t%#" PRIx64 " (%s)\n", frame->address, frame->reason);
	}
}

int main(int argc, char **argv)
{
	struct perfsym_options options = { .size = sizeof(options),
					   .flags = PERFSYM_INLINE_FRAMES };
	struct perfsym_recording *recording;
	const struct perfsym_sample *sample;
	struct perfsym_error *error =
		perfsym_recording_open(argc > 1 ? argv[1] : "perf.data", &options, &recording);

	while (!error && !(error = perfsym_recording_next(recording, &sample)) && sample)
		print_sample(sample);
	perfsym_recording_close(recording);
	if (!error)
		return 0;
	fprintf(stderr, "%s\n", perfsym_error_message(error));
	perfsym_error_free(error);
	return 1;
}
