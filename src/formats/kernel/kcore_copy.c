/* Extracts the code from /proc/kcore, in the form that perf reads from a kcore_dir. */
#include <errno.h>

#include "base/file.h"
#include "base/output_file.h"
#include "formats/elf/elf_writer.h"
#include "formats/kernel/kallsyms.h"
#include "formats/kernel/kcore.h"

#define MAX_LIST_SIZE GIB
#define COPY_BLOCK_SIZE MIB
#define PRIVATE_MODE 0600

/* How much to take after a symbol of a module or BPF program that no other follows closely. */
#define MAX_LOADED_FUNCTION_SIZE (256 * KIB)

struct extract {
	const char *from, *to;
	struct buffer kallsyms_text, modules_text;
	struct kallsyms symbols;
	struct kcore *kcore;
	VECTOR(struct kcore_segment) ranges;
	struct arena arena;
};

static void extract_deinit(struct extract *extract)
{
	buffer_deinit(&extract->kallsyms_text);
	buffer_deinit(&extract->modules_text);
	kallsyms_deinit(&extract->symbols);
	kcore_close(extract->kcore);
	vector_deinit(&extract->ranges);
	arena_deinit(&extract->arena);
}

static struct error *read_list(struct extract *extract, const char *name, struct buffer *text)
{
	const char *path = arena_format(&extract->arena, "%s/%s", extract->from, name);

	TRY_ALLOC(path);
	return file_read(path, MAX_LIST_SIZE, text);
}

/* A kernel without module support has no list; perf still expects the file. */
static struct error *read_modules(struct extract *extract)
{
	struct error *error = read_list(extract, "modules", &extract->modules_text);

	if (!error || error->errnum != ENOENT)
		return error;
	error_destroy(error);
	return NULL;
}

/* Rounds out to pages, keeps what kcore holds of them, and joins them to the range before. */
static struct error *add_range(struct extract *extract, u64 start, u64 end)
{
	const struct kcore_segment *segment = kcore_segment_at(extract->kcore, start);

	if (!segment || end <= start)
		return NULL;
	start = MAX(start & ~(SMALLEST_PAGE - 1), segment->address);
	end = MIN(add_saturating(end, -end % SMALLEST_PAGE), segment->address + segment->size);
	if (extract->ranges.count) {
		struct kcore_segment *last = vector_last(&extract->ranges);

		if (last->address >= segment->address && start - last->address <= last->size) {
			last->size = MAX(last->size, end - last->address);
			return NULL;
		}
	}
	TRY_ALLOC(vector_push(&extract->ranges, (struct kcore_segment){ start, end - start, 0 }));
	return NULL;
}

static struct error *choose_ranges(struct extract *extract)
{
	const struct kallsyms *symbols = &extract->symbols;
	u64 text = kallsyms_address_of(symbols, "_stext");

	if (kallsyms_is_restricted(symbols))
		return error_create(
			ERROR_NOT_FOUND,
			"%s/kallsyms hides its addresses: run as root, or lower kernel.kptr_restrict",
			extract->from);
	TRY(add_range(extract, text ? text : kallsyms_address_of(symbols, "_text"),
		      kallsyms_address_of(symbols, "_etext")));
	if (!extract->ranges.count)
		return error_create(ERROR_NOT_FOUND,
				    "%s does not hold the text that kallsyms lists",
				    extract->kcore->path);
	vector_for_each(symbol, &symbols->loaded) {
		u64 end = add_saturating(symbol->address, MAX_LOADED_FUNCTION_SIZE);

		if (symbol < vector_last(&symbols->loaded))
			end = MIN(end, MAX(symbol[1].address, symbol->address + 1));
		if (kallsyms_is_code((char)symbol->type))
			TRY(add_range(extract, symbol->address, end));
	}
	if (extract->ranges.count >= PN_XNUM)
		return error_create(ERROR_LIMIT, "the kernel has more than %d ranges of code",
				    PN_XNUM - 1);
	return NULL;
}

/* Also gives each range its place in the file. */
static void put_headers(struct extract *extract, struct elf_writer *writer)
{
	size_t size =
		align_up(elf_writer_headers_size(writer, extract->ranges.count), SMALLEST_PAGE);
	struct elf_header header = { .type = ET_CORE,
				     .machine = extract->kcore->machine,
				     .segment_count = extract->ranges.count };
	struct elf_segment segment = { .type = PT_LOAD,
				       .flags = PF_R | PF_W | PF_X,
				       .offset = size,
				       .alignment = SMALLEST_PAGE };

	elf_put_header(writer, &header);
	vector_for_each(range, &extract->ranges) {
		range->offset = segment.offset;
		segment.address = range->address;
		segment.file_size = segment.memory_size = range->size;
		elf_put_segment(writer, &segment);
		segment.offset += range->size;
	}
	elf_pad_to(writer, size);
}

static struct error *copy_range(const struct kcore *kcore, const struct kcore_segment *range,
				const struct output_file *file)
{
	AUTO_FREE void *block = malloc(COPY_BLOCK_SIZE);

	TRY_ALLOC(block);
	for (u64 done = 0; done < range->size;) {
		size_t got = kcore_read(kcore, range->address + done, block,
					MIN(range->size - done, COPY_BLOCK_SIZE));

		if (!got)
			return error_create(ERROR_CORRUPT, "%s cannot be read at %#" PRIx64,
					    kcore->path, range->address + done);
		TRY(file_write(file->fd, file->path, block, got));
		done += got;
	}
	return NULL;
}

static struct error *begin_file(struct extract *extract, const char *name,
				const struct buffer *contents, struct output_file *file)
{
	const char *path = arena_format(&extract->arena, "%s/%s", extract->to, name);

	TRY_ALLOC(path);
	TRY(buffer_check(contents));
	TRY(output_file_replace(file, path, PRIVATE_MODE));
	return file_write(file->fd, path, contents->data, contents->size);
}

static struct error *write_files(struct extract *extract)
{
	CLEANUP(output_file_deinit) struct output_file kallsyms = {};
	CLEANUP(output_file_deinit) struct output_file modules = {};
	CLEANUP(output_file_deinit) struct output_file kcore = {};
	CLEANUP(elf_writer_deinit)
	struct elf_writer headers = { .is_64bit = extract->kcore->is_64bit,
				      .swap = extract->kcore->swap };

	put_headers(extract, &headers);
	TRY(begin_file(extract, "kallsyms", &extract->kallsyms_text, &kallsyms));
	TRY(begin_file(extract, "modules", &extract->modules_text, &modules));
	TRY(begin_file(extract, "kcore", &headers.out, &kcore));
	vector_for_each(range, &extract->ranges)
		TRY(copy_range(extract->kcore, range, &kcore));
	TRY(output_file_commit(&kcore));
	TRY(output_file_commit(&modules));
	return output_file_commit(&kallsyms);
}

struct error *kcore_copy_directory(const char *from, const char *to)
{
	CLEANUP(extract_deinit) struct extract extract = { .from = from, .to = to };
	const char *path = arena_format(&extract.arena, "%s/kcore", from);

	TRY_ALLOC(path);
	TRY(kcore_open(path, &extract.kcore));
	TRY(read_modules(&extract));
	TRY(read_list(&extract, "kallsyms", &extract.kallsyms_text));
	TRY(kallsyms_parse(&extract.symbols, buffer_bytes(&extract.kallsyms_text)));
	TRY(choose_ranges(&extract));
	return write_files(&extract);
}
