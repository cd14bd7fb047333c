#include "tools/record/unwinding/live_code.h"

#include "tools/record/unwinding/live_memory.h"

/* A runtime may put other code at an address, so what was learnt there is kept only this long. */
#define RULE_LIFETIME (NSEC_PER_SEC / 4)

static const struct code_page *page_at(struct live_code *code, u64 address)
{
	struct code_page *page = &code->pages[address / LIVE_CODE_PAGE_SIZE % LIVE_CODE_PAGES];

	if (!page->is_read || page->address != address) {
		page->address = address;
		page->is_read = true;
		page->is_mapped = live_memory_read(code->pid, address, page->bytes,
						   sizeof(page->bytes)) == sizeof(page->bytes);
	}
	return page->is_mapped ? page : NULL;
}

static bool read_code(void *handle, u64 address, void *data, size_t size)
{
	while (size) {
		size_t skipped = address % LIVE_CODE_PAGE_SIZE;
		size_t part = MIN(size, LIVE_CODE_PAGE_SIZE - skipped);
		const struct code_page *page = page_at(handle, address - skipped);

		if (!page)
			return false;
		data = mempcpy(data, page->bytes + skipped, part);
		address += part;
		size -= part;
	}
	return true;
}

static enum binary_kind kind_of(UNUSED void *handle)
{
	return BINARY_JIT_MEMORY;
}

static const char *find_no_function(UNUSED void *handle, UNUSED u64 address, u64 *distance)
{
	*distance = 0;
	return NULL;
}

static bool find_no_frames(UNUSED void *handle, UNUSED u64 address,
			   UNUSED struct loose_frames *frames)
{
	return false;
}

static const struct binary_ops live_ops = {
	.kind = kind_of,
	.read_code = read_code,
	.find_function = find_no_function,
	.jit_frames = find_no_frames,
};

static bool find_binary(void *context, u64 address, struct binary *binary, u64 *offset)
{
	struct live_code *code = context;

	if (!code->files.find(code->files.context, address, binary, offset))
		return false;
	if (binary->ops->kind(binary->handle) == BINARY_JIT_MEMORY) {
		*binary = (struct binary){ &live_ops, code, binary->index };
		*offset = address;
	}
	return true;
}

void live_code_attach(struct live_code *code, struct unwinder *unwinder, s32 pid, u64 time,
		      struct thread_snapshot *thread)
{
	if (time >= code->expiry) {
		unwinder_forget_generated_code(unwinder);
		code->expiry = time + RULE_LIFETIME;
	}
	for (size_t i = 0; i < LIVE_CODE_PAGES; i++)
		code->pages[i].is_read = false;
	code->pid = pid;
	code->files = thread->code;
	thread->code.find = find_binary;
	thread->code.context = code;
}
