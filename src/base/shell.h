/*
 * Commands for people to paste. Their words come from recordings and file names, so may be
 * anything.
 */
#pragma once

#include "base/buffer.h"

/* Appends what a POSIX shell reads as `word`. It is printable, whatever bytes `word` has. */
void buffer_shell_word(struct buffer *buffer, const char *word);

/* The same for a list that ends with NULL, with a space before each word. */
void buffer_shell_words(struct buffer *buffer, const char *const *words);
