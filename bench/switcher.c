/* Two threads that hand a byte back and forth, with a little work between. Prints its own time. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define WORK 2000

static int there[2], back[2];
static volatile long sink;

static void work(void)
{
	for (int i = 0; i < WORK; i++)
		sink += i;
}

static void *echo(void *unused)
{
	for (char byte; read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1;)
		work();
	return unused;
}

static double seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

int main(int count, char **words)
{
	double began = seconds();
	pthread_t thread;
	char byte = 0;

	if (count != 2 || pipe(there) || pipe(back) || pthread_create(&thread, NULL, echo, NULL))
		return 1;
	for (long left = strtol(words[1], NULL, 10); left > 0; left--) {
		if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1)
			return 1;
		work();
	}
	printf("%f\n", seconds() - began);
	return 0;
}
