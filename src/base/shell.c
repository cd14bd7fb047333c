#include "base/shell.h"

#define PLAIN "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./:,=@%"

static bool is_printable(const char *word, struct buffer *scratch)
{
	size_t start = scratch->size;

	buffer_printable(scratch, word);

	bool unchanged = scratch->size - start == strlen(word);

	scratch->size = start;
	return unchanged;
}

static void append_quoted(struct buffer *buffer, const char *word)
{
	buffer_char(buffer, '\'');
	for (; *word; word++) {
		if (*word == '\'')
			buffer_string(buffer, "'\\''");
		else
			buffer_char(buffer, *word);
	}
	buffer_char(buffer, '\'');
}

/* $'...' would be shorter, but dash lacks it. It serves only for the newlines that $() drops. */
static void append_printed(struct buffer *buffer, const char *word)
{
	size_t length = strlen(word);

	while (length && word[length - 1] == '\n')
		length--;
	buffer_string(buffer, "\"$(printf '");
	for (size_t i = 0; i < length; i++) {
		if (word[i] < ' ' || word[i] > '~' || strchr("'\\%!", word[i]) ||
		    (!i && *word == '-'))
			buffer_printf(buffer, "\\%03o", (u8)word[i]);
		else
			buffer_char(buffer, word[i]);
	}
	buffer_string(buffer, "')\"");
	for (word += length; *word; word++)
		buffer_string(buffer, "$'\\n'");
}

void buffer_shell_word(struct buffer *buffer, const char *word)
{
	/* zsh expands a word that begins with =. */
	if (*word && *word != '=' && !word[strspn(word, PLAIN)])
		buffer_string(buffer, word);
	else if (is_printable(word, buffer))
		append_quoted(buffer, word);
	else
		append_printed(buffer, word);
}

void buffer_shell_words(struct buffer *buffer, const char *const *words)
{
	for (; *words; words++) {
		buffer_char(buffer, ' ');
		buffer_shell_word(buffer, *words);
	}
}
