/* Keeps a library that closes the wrong descriptors away from those of the other threads. */
#pragma once

/*
 * Waits while `call` runs on a thread with a copy of the descriptor table. What it opens is closed
 * after it. Where the system refuses a thread or a copy, it runs with the shared table.
 */
void call_with_own_descriptors(void (*call)(void *context), void *context);
