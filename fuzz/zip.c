/* The directory of a zip or APK. */
#include "formats/zip/zip.h"
#include "fuzz.h"

void fuzz(struct bytes input)
{
	struct zip_member member;
	struct zip_walk walk;

	if (!zip_begin(input, &walk))
		return;
	while (zip_next_stored(&walk, &member)) {
		if (member.offset + member.size > input.size)
			abort();
	}
}
