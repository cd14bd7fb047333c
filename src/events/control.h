/* perf's --control: commands from another program, each answered with "ack". */
#pragma once

#include "base/error.h"

#define CONTROL_LINE_SIZE 256

struct control {
	int fd, ack_fd; /* -1 if there is none */
	char line[CONTROL_LINE_SIZE];
	size_t length;
};

#define CONTROL_NONE ((struct control){ .fd = -1, .ack_fd = -1 })

/* fd:CTL[,ACK] or fifo:CTL[,ACK]. */
MUST_CHECK struct error *control_open(struct control *control, const char *specification);
void control_close(struct control *control);

/* The next whole command, valid until the next call; NULL if there is none yet. Does not wait. */
const char *control_next(struct control *control);

void control_acknowledge(struct control *control);
