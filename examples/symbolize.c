/*
 * Names addresses in a file, or in the build that a cache holds under an ID.
 *
 *	./symbolize FILE ADDRESS...
 *	./symbolize CACHE:BUILD_ID ADDRESS...
 */
#include <inttypes.h>
#include <perfsym.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void print_stack(const struct perfsym_stack *stack)
{
	for (size_t i = 0; i < stack->count; i++) {
		const struct perfsym_frame *frame = stack->frames[i];

		printf("%#" PRIx64 " %s", frame->address,
		       frame->function ? frame->function : frame->reason_text);
		if (frame->file)
			printf(" %s:%" PRIu32, frame->file, frame->line);
		putchar('\n');
	}
}

int main(int argc, char **argv)
{
	struct perfsym_options options = { .size = sizeof(options),
					   .flags = PERFSYM_INLINE_FRAMES | PERFSYM_SOURCE_LINES };
	struct perfsym_symbolizer *symbolizer;
	struct perfsym_object *object = NULL;
	const struct perfsym_stack *stack;

	if (argc < 3) {
		fputs("usage: symbolize FILE|CACHE:BUILD_ID ADDRESS...\n", stderr);
		return 2;
	}

	char *build_id = strrchr(argv[1], ':');

	if (build_id) {
		*build_id++ = '\0';
		options.build_id_directory = argv[1];
	}

	struct perfsym_error *error = perfsym_symbolizer_open(&options, &symbolizer);

	if (!error)
		error = perfsym_symbolizer_object(symbolizer, build_id ? NULL : argv[1], build_id,
						  &object);
	for (int i = 2; i < argc && !error; i++) {
		error = perfsym_symbolize(symbolizer, object, PERFSYM_ELF_ADDRESS,
					  strtoull(argv[i], NULL, 16), &stack);
		if (!error)
			print_stack(stack);
	}
	perfsym_symbolizer_close(symbolizer);
	if (!error)
		return 0;
	fprintf(stderr, "%s\n", perfsym_error_message(error));
	perfsym_error_free(error);
	return 1;
}
