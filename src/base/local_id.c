#include "base/local_id.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/file.h"

#define TAG_SIZE 4
#define TAG_OFFSET (BUILD_ID_MAX - TAG_SIZE)
#define READ_SIZE (256 * KIB)

static const char *const tags[] = { [LOCAL_ID_CONTENTS] = "hash", [LOCAL_ID_LABEL] = "name" };

enum local_id_kind local_id_kind(const struct build_id *id)
{
	for (size_t kind = LOCAL_ID_CONTENTS; kind < ARRAY_SIZE(tags); kind++) {
		if (id->size == BUILD_ID_MAX &&
		    !memcmp(id->bytes + TAG_OFFSET, tags[kind], TAG_SIZE))
			return kind;
	}
	return LOCAL_ID_NONE;
}

static struct build_id tagged(XXH128_hash_t hash, enum local_id_kind kind)
{
	struct build_id id = { .size = BUILD_ID_MAX };
	XXH128_canonical_t canonical;

	XXH128_canonicalFromHash(&canonical, hash);
	memcpy(id.bytes, canonical.digest, TAG_OFFSET);
	memcpy(id.bytes + TAG_OFFSET, tags[kind], TAG_SIZE);
	return id;
}

struct build_id local_id_of_contents(struct bytes contents)
{
	return tagged(XXH3_128bits(contents.data, contents.size), LOCAL_ID_CONTENTS);
}

struct error *local_id_of_file(int fd, const char *path, struct build_id *id)
{
	AUTO_FREE u8 *block = malloc(READ_SIZE);
	XXH3_state_t state = {};
	size_t got = READ_SIZE;

	TRY_ALLOC(block);
	XXH3_128bits_reset(&state);
	for (u64 offset = 0; got == READ_SIZE; offset += got) {
		TRY(file_read_at(fd, path, offset, block, READ_SIZE, &got));
		XXH3_128bits_update(&state, block, got);
	}
	*id = tagged(XXH3_128bits_digest(&state), LOCAL_ID_CONTENTS);
	return NULL;
}

struct build_id local_id_label(struct bytes description)
{
	return tagged(XXH3_128bits(description.data, description.size), LOCAL_ID_LABEL);
}
