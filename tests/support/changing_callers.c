/*
 * usage: changing_callers TOTAL_MS PHASE_MS
 *
 * Two callers take turns above the same 200 KB of frames. Only the leaf tells which one it is, and
 * the joiner does not compare leaves, so a stack with leaf_a and caller_b was joined wrongly.
 */
#include <stdlib.h>
#include <time.h>

#define KEEP __attribute__((noipa))
#define DEPTH 100

static volatile long sink;
static void (*volatile leaf)(void);
static long phase_end;

static long used_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static inline __attribute__((always_inline)) void spin(void)
{
	while (used_us() < phase_end) {
		for (int i = 0; i < 20000; i++)
			sink += i;
	}
}

KEEP static void leaf_a(void)
{
	spin();
}

KEEP static void leaf_b(void)
{
	spin();
}

KEEP static void descend(int depth)
{
	volatile char frame[2000];

	frame[0] = 1;
	if (depth)
		descend(depth - 1);
	else
		leaf();
	sink += frame[0];
}

KEEP static void caller_a(void)
{
	leaf = leaf_a;
	descend(DEPTH);
	sink++;
}

KEEP static void caller_b(void)
{
	leaf = leaf_b;
	descend(DEPTH);
	sink++;
}

int main(int count, char **words)
{
	if (count != 3)
		return 2;

	long total = atol(words[1]) * 1000, phase = atol(words[2]) * 1000;

	/* The phases vary, so that they keep no step with the samples. */
	for (int turn = 0; used_us() < total; turn++) {
		phase_end = used_us() + phase * 3 / 4 + rand() % (phase / 2);
		(turn % 2 ? caller_b : caller_a)();
	}
}
