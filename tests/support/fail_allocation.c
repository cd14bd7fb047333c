/*
 * For LD_PRELOAD: makes allocation number FAIL_ALLOCATION fail, counted from 1. Without that
 * variable, it prints at exit how many there were.
 */
#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t nmemb, size_t size);
void *__libc_realloc(void *ptr, size_t size);
void *__libc_memalign(size_t alignment, size_t size);

static atomic_long count;
static long doomed;

__attribute__((constructor)) static void start(void)
{
	const char *number = getenv("FAIL_ALLOCATION");

	doomed = number ? strtol(number, NULL, 10) : 0;
	count = 0;
}

__attribute__((destructor)) static void finish(void)
{
	if (!doomed)
		fprintf(stderr, "allocations: %ld\n", count);
}

static bool fails(void)
{
	if (++count != doomed)
		return false;
	errno = ENOMEM;
	return true;
}

void *malloc(size_t size)
{
	return fails() ? NULL : __libc_malloc(size);
}

void *calloc(size_t nmemb, size_t size)
{
	return fails() ? NULL : __libc_calloc(nmemb, size);
}

void *realloc(void *ptr, size_t size)
{
	return fails() ? NULL : __libc_realloc(ptr, size);
}

void *aligned_alloc(size_t alignment, size_t size)
{
	return fails() ? NULL : __libc_memalign(alignment, size);
}
