#include "events/control.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <unistd.h>

#include "base/file.h"
#include "events/syntax.h"

/* perf sends the NUL too, and its clients read five bytes. */
static const char acknowledgement[] = "ack\n";

static struct error *open_end(const char *name, bool is_fifo, int *fd)
{
	u64 number;

	/* Opened for both, a FIFO neither waits for its peer nor ends when that leaves. */
	if (is_fifo)
		*fd = open(name, O_RDWR | O_NONBLOCK | O_CLOEXEC);
	else if (event_syntax_number(name, &number) && number <= INT_MAX)
		*fd = fcntl(number, F_DUPFD_CLOEXEC, 0);
	else
		return error_create(ERROR_USAGE, "'%s' is not a file descriptor", name);
	return *fd < 0 ? error_os(errno, "cannot open %s", name) : NULL;
}

struct error *control_open(struct control *control, const char *specification)
{
	bool is_fifo = starts_with(specification, "fifo:");

	if (!is_fifo && !starts_with(specification, "fd:"))
		return error_create(ERROR_USAGE, "expected fd:CTL[,ACK] or fifo:CTL[,ACK]");

	AUTO_FREE char *names = strdup(strchr(specification, ':') + 1);
	char *ack = names;

	TRY_ALLOC(names);
	TRY(open_end(strsep(&ack, ","), is_fifo, &control->fd));
	return ack && *ack ? open_end(ack, is_fifo, &control->ack_fd) : NULL;
}

void control_close(struct control *control)
{
	file_close(&control->fd);
	file_close(&control->ack_fd);
	*control = CONTROL_NONE;
}

const char *control_next(struct control *control)
{
	struct pollfd ready = { .fd = control->fd, .events = POLLIN };

	while (control->fd >= 0 && poll(&ready, 1, 0) > 0) {
		char character = '\0';

		if (read(control->fd, &character, 1) != 1) {
			close(control->fd);
			control->fd = -1;
		}
		if (character && character != '\n') {
			if (control->length < sizeof(control->line) - 1)
				control->line[control->length++] = character;
			continue;
		}
		while (control->length &&
		       isspace((unsigned char)control->line[control->length - 1]))
			control->length--;
		if (control->length) {
			control->line[control->length] = '\0';
			control->length = 0;
			return control->line;
		}
	}
	return NULL;
}

void control_acknowledge(struct control *control)
{
	/* A client that has left needs no answer. */
	if (control->ack_fd >= 0)
		error_destroy(file_write(control->ack_fd, "the control channel", acknowledgement,
					 sizeof(acknowledgement)));
}
