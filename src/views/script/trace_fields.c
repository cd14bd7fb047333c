/* The fields that only the samples of a decoded hardware trace fill. */
#include "views/script/printer.h"

#define FLAGS_WIDTH 21

void print_flags(const struct line *line)
{
	buffer_string(line->out, "  ");
	buffer_padded(line->out, "", -FLAGS_WIDTH);
	buffer_char(line->out, ' ');
}
