/*
 * Empties a file between two look-ups in it, says whether the library took over SIGBUS, and then
 * reads a page of its own that is gone. Without MAPS it needs only the first release's header.
 */
#include <fcntl.h>
#include <perfsym.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static void on_own_fault(int number)
{
	(void)number;
	_exit(42);
}

static void look_up(struct perfsym_symbolizer *symbolizer, struct perfsym_object *object,
		    uint64_t address)
{
	const struct perfsym_stack *stack;
	struct perfsym_error *error = perfsym_symbolize(symbolizer, object, 0, address, &stack);

	puts(error ? perfsym_error_message(error) : stack->frames[0]->function ?: "no name");
	perfsym_error_free(error);
}

int main(int argc, char **argv)
{
	struct perfsym_options options = { sizeof(options), .flags = PERFSYM_INLINE_FRAMES };
	void (*handler)(int) = getenv("HANDLES") ? on_own_fault : SIG_DFL;
	struct perfsym_symbolizer *symbolizer;
	struct perfsym_object *object;
	struct sigaction now;

	signal(SIGBUS, handler);
#ifdef MAPS
	perfsym_map_files();
#endif
	if (argc != 3 || perfsym_symbolizer_open(&options, &symbolizer) ||
	    perfsym_symbolizer_object(symbolizer, argv[1], NULL, &object))
		return 1;
	for (int turn = 0; turn < 2; turn++) {
		look_up(symbolizer, object, strtoull(argv[2], NULL, 16));
		if (truncate(argv[1], 0))
			return 1;
	}
	perfsym_symbolizer_close(symbolizer);
	sigaction(SIGBUS, NULL, &now);
	puts(now.sa_handler == handler ? "own handler" : "other handler");
	fflush(stdout);
	return *(volatile char *)mmap(NULL, 1, PROT_READ, MAP_PRIVATE, open(argv[1], O_RDONLY), 0);
}
