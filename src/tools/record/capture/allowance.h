/* The capture's share of the recorder's descriptors (events/budget.h). Any thread may call. */
#pragma once

#include <stdatomic.h>

#include "base/file.h"

/* What the capture's threads need at one time to find and copy a file, besides those it keeps. */
#define WORKING_DESCRIPTORS 14

struct allowance {
	/* Not even the working ones can be had, so no file is opened before the recording ends. */
	bool is_exhausted;
	long size;
	atomic_long left;
};

enum urgency {
	/* The file can be opened again by its path, unless it is replaced in the meantime. */
	URGENCY_LOW,
	URGENCY_HIGH,
};

/* Asks for leave to keep one more open. Half of the allowance is for the urgent ones alone. */
static inline bool allowance_take(struct allowance *allowance, enum urgency urgency)
{
	if (allowance->left-- > (urgency == URGENCY_HIGH ? 0 : allowance->size / 2))
		return true;
	allowance->left++;
	return false;
}

/* Moves `*fd` out if the allowance covers it; else gives -1. */
static inline int allowance_keep(struct allowance *allowance, enum urgency urgency, int *fd)
{
	return *fd >= 0 && allowance_take(allowance, urgency) ? file_take(fd) : -1;
}

/* Closes one that was kept, or does nothing for -1. */
static inline void allowance_close(struct allowance *allowance, int *fd)
{
	bool was_open = *fd >= 0;

	file_close(fd);
	allowance->left += was_open;
}
