#include "formats/perfdata/attr.h"

static const u8 field_sizes[] = { 4, 4, 8, 8, 8, 8, 8, 4, 4, 8, 8, 8,
				  8, 4, 4, 8, 4, 2, 2, 4, 4, 8, 8, 8 };

_Static_assert(sizeof(struct attr) == 144, "struct attr has no padding");

static void swap_fields(struct attr *attr)
{
	u8 *field = (u8 *)attr;

	for (size_t i = 0; i < ARRAY_SIZE(field_sizes); field += field_sizes[i++]) {
		for (u8 *low = field, *high = field + field_sizes[i] - 1; low < high;
		     low++, high--) {
			u8 byte = *low;

			*low = *high;
			*high = byte;
		}
	}
}

/* A big-endian compiler fills bit fields from the top. This is its own inverse. */
static u64 mirror_flags(u64 flags)
{
	const unsigned int low = ATTR_PRECISE_IP_SHIFT, high = 62 - ATTR_PRECISE_IP_SHIFT;
	u64 mirrored = 0;

	for (unsigned int bit = 0; bit < 64; bit++) {
		bool in_precise_ip = bit - low < 2 || bit - high < 2;

		if (!in_precise_ip && (flags & BIT(bit)))
			mirrored |= BIT(63 - bit);
	}
	return mirrored | (flags >> low & 3) << high | (flags >> high & 3) << low;
}

void attr_decode(struct bytes bytes, bool swap, struct attr *attr)
{
	*attr = (struct attr){};
	if (bytes.size)
		memcpy(attr, bytes.data, MIN(bytes.size, sizeof(*attr)));
	if (swap)
		swap_fields(attr);
	if (swap != HOST_BIG_ENDIAN)
		attr->flags = mirror_flags(attr->flags);
}

void attr_encode(const struct attr *attr, bool swap, void *bytes, size_t size)
{
	struct attr copy = *attr;

	copy.size = size;
	if (swap != HOST_BIG_ENDIAN)
		copy.flags = mirror_flags(copy.flags);
	if (swap)
		swap_fields(&copy);
	memset(bytes, 0, size);
	memcpy(bytes, &copy, MIN(size, sizeof(copy)));
}

size_t raw_attr_needed_size(struct bytes raw_attr)
{
	const size_t never_published = 88;
	size_t used = raw_attr.size;

	while (used && !raw_attr.data[used - 1])
		used--;
	used = align_up(MAX(used, ATTR_SIZE_SMALLEST), sizeof(u64));
	return used == never_published ? used + sizeof(u64) : used;
}

u32 attr_smallest_size(const struct attr *attr)
{
	return raw_attr_needed_size((struct bytes){ (const u8 *)attr, sizeof(*attr) });
}
