#include "store/cache/kernel_cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>

#include "base/file.h"
#include "base/file_image.h"
#include "base/local_id.h"
#include "base/text.h"
#include "formats/kernel/kallsyms_reader.h"
#include "formats/kernel/module_list.h"
#include "store/cache/layout.h"

#define KALLSYMS_LIMIT GIB
#define LAYOUT_PREFIX_FORMAT CACHE_KALLSYMS "-%016" PRIx64 "-"
#define LAYOUT_HASH_DIGITS 16

struct kallsyms_copy {
	char member[CACHE_MEMBER_SIZE];
	struct timespec modified;
};

typedef VECTOR(struct kallsyms_copy) copies;

static int newest_first(const void *left, const void *right)
{
	const struct kallsyms_copy *a = left, *b = right;

	if (a->modified.tv_sec != b->modified.tv_sec)
		return COMPARE(b->modified.tv_sec, a->modified.tv_sec);
	if (a->modified.tv_nsec != b->modified.tv_nsec)
		return COMPARE(b->modified.tv_nsec, a->modified.tv_nsec);
	return strcmp(a->member, b->member);
}

static void list_copies(const char *entry, u64 text_address, copies *found)
{
	DIR *directory = opendir(entry);
	char prefix[CACHE_MEMBER_SIZE];
	struct stat status;

	if (!directory)
		return;
	snprintf(prefix, sizeof(prefix), LAYOUT_PREFIX_FORMAT, text_address);
	for (struct dirent *member; (member = readdir(directory));) {
		struct kallsyms_copy copy = {};
		size_t length = strlen(member->d_name);

		if (!starts_with(member->d_name, prefix) || length >= sizeof(copy.member) ||
		    fstatat(dirfd(directory), member->d_name, &status, 0))
			continue;
		memcpy(copy.member, member->d_name, length);
		copy.modified = status.st_mtim;
		if (!vector_push(found, copy))
			break;
	}
	closedir(directory);
	vector_sort(found, newest_first);
}

bool cache_find_kallsyms(const char *root, const struct build_id *id, u64 text_address,
			 size_t index, struct buffer *path)
{
	AUTO_FREE copies found = {};

	if (!root || !id->size)
		return false;
	path->size = 0;
	buffer_printf(path, "%s/", root);
	cache_link_name(id, path);
	list_copies(buffer_terminate(path), text_address, &found);
	return index <= found.count &&
	       cache_find(root, id,
			  index < found.count ? found.items[index].member : CACHE_KALLSYMS, path);
}

bool cache_is_of_other_boot(const char *member, u64 text_address)
{
	char prefix[CACHE_MEMBER_SIZE];

	snprintf(prefix, sizeof(prefix), LAYOUT_PREFIX_FORMAT, text_address);
	return starts_with(member, CACHE_KALLSYMS "-") && !starts_with(member, prefix);
}

/* Of the symbol that recorders refer to: _text, or _stext in a kernel that lists no _text. */
static u64 find_text_address(struct bytes kallsyms)
{
	static const char *const endings[] = { " _text\n", " _stext\n" };
	u64 address = 0;

	for (size_t i = 0; i < ARRAY_SIZE(endings) && kallsyms.size; i++) {
		const char *start = (const char *)kallsyms.data;
		const char *found = memmem(start, kallsyms.size, endings[i], strlen(endings[i]));

		if (!found)
			continue;

		const char *newline = memrchr(start, '\n', found - start);

		return text_hex(&(struct text){ newline ? newline + 1 : start, found }, &address) ?
			       address :
			       0;
	}
	return 0;
}

static void name_layout(u64 text_address, struct bytes description, char member[CACHE_MEMBER_SIZE])
{
	struct build_id hash = local_id_label(description);
	char text[BUILD_ID_TEXT_SIZE];

	snprintf(member, CACHE_MEMBER_SIZE, LAYOUT_PREFIX_FORMAT "%.*s", text_address,
		 LAYOUT_HASH_DIGITS, build_id_format(&hash, text));
}

/* The name, size and address of each module, without the use counts that change all the time. */
static void describe_modules(struct buffer *description)
{
	CLEANUP(buffer_deinit) struct buffer modules = {};
	struct text line;

	/* A kernel without modules has no such file. */
	error_destroy(file_read(RUNNING_MODULES, KALLSYMS_LIMIT, &modules));
	for (struct text rest = text_from_file(buffer_bytes(&modules));
	     text_next_line(&rest, &line, NULL);) {
		for (size_t column = 0; text_length(line); column++) {
			struct text word = text_word(&line);

			if (column < 2 || (text_length(word) > 2 && !memcmp(word.at, "0x", 2)))
				buffer_append(description, word.at, text_length(word));
		}
	}
}

const char *kallsyms_damage(struct bytes kallsyms, bool whole)
{
	/* perf also stores a kallsyms whose addresses were hidden, and then never replaces it. */
	if (!find_text_address(kallsyms))
		return "it does not show where the kernel's text is";
	if (memchr(kallsyms.data, '\0', kallsyms.size))
		return "it is partly overwritten";

	bool has_end = memmem(kallsyms.data, kallsyms.size, " _etext", strlen(" _etext"));
	bool ends_line = kallsyms.data[kallsyms.size - 1] == '\n';

	return (whole ? has_end && ends_line : has_end || ends_line) ? NULL : "it is cut short";
}

const char *cache_kallsyms_damage(const char *path, bool whole)
{
	AUTO_CLOSE int fd = -1;
	struct stat status;

	error_destroy(file_open_regular(path, &fd, &status));
	if (fd < 0 || !status.st_size)
		return fd < 0 ? "it cannot be read" : "it is empty";

	CLEANUP(file_image_close) struct file_image image = {};

	error_destroy(file_image_open(&image, fd, status.st_size, path));

	struct bytes contents = file_image_whole(&image);

	return contents.data ? kallsyms_damage(contents, whole) : NULL;
}

static bool holds_intact(const struct cache_key *key, const char *member, bool whole)
{
	CLEANUP(buffer_deinit) struct buffer path = {};

	return cache_find(key->root, &key->id, member, &path) &&
	       !cache_kallsyms_damage(path.data, whole);
}

static struct error *add_copies(const struct cache_key *key, const char *member,
				struct bytes contents)
{
	if (!holds_intact(key, CACHE_KALLSYMS, !kallsyms_damage(contents, true)))
		TRY(cache_add_bytes(key, CACHE_KALLSYMS, contents));
	return cache_add_bytes(key, member, contents);
}

static struct error *hidden_addresses(void)
{
	return error_create(ERROR_NOT_FOUND,
			    "cannot cache the kernel's symbols: their addresses are hidden");
}

struct error *cache_add_running_kallsyms(const char *root, const struct build_id *id,
					 u64 text_address)
{
	CLEANUP(buffer_deinit) struct buffer modules = {}, contents = {};
	const struct cache_key key = { root, *id, CACHE_KERNEL_NAME };
	char member[CACHE_MEMBER_SIZE];

	describe_modules(&modules);
	TRY(buffer_check(&modules));
	name_layout(text_address, buffer_bytes(&modules), member);
	if (holds_intact(&key, member, true) && holds_intact(&key, CACHE_KALLSYMS, true))
		return NULL;
	TRY(file_read(RUNNING_KALLSYMS, KALLSYMS_LIMIT, &contents));

	u64 listed = find_text_address(buffer_bytes(&contents));

	if (!listed)
		return hidden_addresses();
	name_layout(text_address ? text_address : listed, buffer_bytes(&modules), member);
	return add_copies(&key, member, buffer_bytes(&contents));
}

struct error *cache_add_kallsyms(const char *root, const struct build_id *id, struct bytes contents)
{
	u64 text_address = find_text_address(contents);
	char member[CACHE_MEMBER_SIZE];

	if (!text_address)
		return hidden_addresses();
	name_layout(text_address, contents, member);
	return add_copies(&(struct cache_key){ root, *id, CACHE_KERNEL_NAME }, member, contents);
}
