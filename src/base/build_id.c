#include "base/build_id.h"

#include "base/text.h"

struct build_id build_id_from(const void *bytes, size_t size)
{
	struct build_id id = {};

	size = MIN(size, BUILD_ID_MAX);
	for (size_t i = 0; i < size; i++) {
		id.bytes[i] = ((const u8 *)bytes)[i];
		if (id.bytes[i])
			id.size = size;
	}
	return id;
}

bool build_id_matches(const struct build_id *a, const struct build_id *b)
{
	return a->size && b->size &&
	       (a->size == b->size || MAX(a->size, b->size) == BUILD_ID_MAX) &&
	       memcmp(a->bytes, b->bytes, BUILD_ID_MAX) == 0;
}

const char *build_id_format(const struct build_id *id, char text[BUILD_ID_TEXT_SIZE])
{
	char *at = text;

	for (size_t i = 0; i < id->size; i++) {
		*at++ = "0123456789abcdef"[id->bytes[i] >> 4];
		*at++ = "0123456789abcdef"[id->bytes[i] & 0xf];
	}
	*at = '\0';
	return text;
}

bool build_id_parse(const char *text, size_t length, struct build_id *id)
{
	if (!length || length % 2 || length / 2 > BUILD_ID_MAX)
		return false;
	*id = (struct build_id){ .size = length / 2 };
	for (size_t i = 0; i < length; i++) {
		int digit = hex_digit(text[i]);

		if (digit < 0)
			return false;
		id->bytes[i / 2] = id->bytes[i / 2] << 4 | digit;
	}
	return true;
}
