#include "tools/symbolize/request.h"

#include <ctype.h>

static bool take_prefix(struct text *text, const char *prefix)
{
	size_t length = strlen(prefix);

	if (text_length(*text) < length || memcmp(text->at, prefix, length) != 0)
		return false;
	text->at += length;
	return true;
}

bool request_number(struct text word, u64 *number)
{
	int base = 10;

	if (take_prefix(&word, "0x") || take_prefix(&word, "0X"))
		base = 16;
	else if (take_prefix(&word, "0b"))
		base = 2;
	else if (take_prefix(&word, "0o") || (text_length(word) && *word.at == '0'))
		base = 8;
	*number = 0;
	for (const char *at = word.at; at < word.end; at++) {
		int digit = hex_digit(*at);

		if (digit < 0 || digit >= base || __builtin_mul_overflow(*number, base, number) ||
		    __builtin_add_overflow(*number, digit, number))
			return false;
	}
	return text_length(word);
}

static bool read_address(struct text word, enum dialect dialect, u64 *address)
{
	if (dialect == DIALECT_LLVM)
		return request_number(word, address);

	/* binutils ignores what follows a number, such as the colon in a disassembly. */
	bool may_go_on = dialect == DIALECT_BINUTILS && isdigit((u8)*word.at);

	return text_hex(&word, address) && (may_go_on || !text_length(word));
}

static void read_target(struct request *request, struct text word, enum dialect dialect)
{
	request->has_address = read_address(word, dialect, &request->value);
	if (request->has_address)
		return;

	const char *plus = memrchr(word.at, '+', text_length(word));

	request->symbol = word;
	if (plus && plus > word.at &&
	    request_number((struct text){ plus + 1, word.end }, &request->value))
		request->symbol.end = plus;
	else
		request->value = 0;
}

static const char *read_module(struct request *request, struct text *line)
{
	request->is_build_id = take_prefix(line, "BUILDID:");
	if (!request->is_build_id)
		take_prefix(line, "FILE:");
	*line = text_trim(*line);
	if (!text_length(*line))
		return NULL;
	if (*line->at != '"' && *line->at != '\'') {
		request->module = text_word(line);
		return NULL;
	}

	const char *closing = memchr(line->at + 1, *line->at, text_length(*line) - 1);

	if (!closing)
		return "the file's name has no closing quote";
	request->module = (struct text){ line->at + 1, closing };
	line->at = closing + 1;
	return NULL;
}

static enum request_kind read_kind(struct text *line)
{
	if (take_prefix(line, "DATA "))
		return REQUEST_DATA;
	if (take_prefix(line, "FRAME "))
		return REQUEST_FRAME;
	take_prefix(line, "CODE ");
	return REQUEST_CODE;
}

struct request request_from_line(struct text line, enum dialect dialect, bool names_module)
{
	struct request request = { .module = text_from_string("") };

	line = text_trim(line);
	if (dialect != DIALECT_BINUTILS)
		request.kind = read_kind(&line);
	line = text_trim(line);
	if (names_module)
		request.fault = read_module(&request, &line);
	if (request.fault)
		return request;

	struct text word = text_word(&line);

	if (text_length(word))
		read_target(&request, word, dialect);
	else if (text_length(request.module))
		request.fault = "expected a file and an address";
	return request;
}
