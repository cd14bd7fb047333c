#include "events/describe/bpf_programs.h"

#include <linux/bpf.h>
#include <linux/btf.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"

/* The names of a program's functions are in its BTF. */
struct type_names {
	struct arena *arena;
	struct bytes types, strings;
};

static int call_bpf(enum bpf_cmd command, union bpf_attr *request)
{
	return syscall(SYS_bpf, command, request, sizeof(*request));
}

static int open_by_id(enum bpf_cmd command, u32 id)
{
	union bpf_attr request;

	memset(&request, 0, sizeof(request));
	request.start_id = id;
	return call_bpf(command, &request);
}

static bool get_info(int fd, void *info, size_t size)
{
	union bpf_attr request;

	memset(&request, 0, sizeof(request));
	request.info.bpf_fd = fd;
	request.info.info_len = size;
	request.info.info = (uintptr_t)info;
	return call_bpf(BPF_OBJ_GET_INFO_BY_FD, &request) == 0;
}

static void load_type_names(struct type_names *names, u32 btf_id)
{
	AUTO_CLOSE int fd = open_by_id(BPF_BTF_GET_FD_BY_ID, btf_id);
	struct bpf_btf_info info = {};

	if (!get_info(fd, &info, sizeof(info)))
		return;

	struct bytes btf = { arena_alloc(names->arena, info.btf_size), info.btf_size };

	info = (struct bpf_btf_info){ .btf = (uintptr_t)btf.data, .btf_size = btf.size };
	if (!btf.data || !get_info(fd, &info, sizeof(info)))
		return;

	struct cursor header = cursor_from(btf, offsetof(struct btf_header, hdr_len), false);
	u64 header_size = cursor_u32(&header);
	struct bytes *sections[] = { &names->types, &names->strings };

	for (size_t i = 0; i < ARRAY_SIZE(sections); i++) {
		struct cursor section = cursor_from(btf, header_size + cursor_u32(&header), false);

		*sections[i] = cursor_bytes(&section, cursor_u32(&header));
	}
}

/* How many bytes follow a type's common part. */
static u64 type_detail_size(u32 info)
{
	switch (BTF_INFO_KIND(info)) {
	case BTF_KIND_INT:
	case BTF_KIND_VAR:
	case BTF_KIND_DECL_TAG:
		return sizeof(u32);
	case BTF_KIND_ARRAY:
		return sizeof(struct btf_array);
	case BTF_KIND_STRUCT:
	case BTF_KIND_UNION:
		return BTF_INFO_VLEN(info) * sizeof(struct btf_member);
	case BTF_KIND_DATASEC:
		return BTF_INFO_VLEN(info) * sizeof(struct btf_var_secinfo);
	case BTF_KIND_ENUM:
		return BTF_INFO_VLEN(info) * sizeof(struct btf_enum);
	case BTF_KIND_ENUM64:
		return BTF_INFO_VLEN(info) * sizeof(struct btf_enum64);
	case BTF_KIND_FUNC_PROTO:
		return BTF_INFO_VLEN(info) * sizeof(struct btf_param);
	default:
		return 0;
	}
}

/* "" if there is no such type. */
static const char *type_name(const struct type_names *names, u32 wanted)
{
	struct cursor types = cursor_over(names->types, false);

	for (u32 id = 1; cursor_left(&types); id++) {
		struct cursor name = cursor_from(names->strings, cursor_u32(&types), false);
		u32 info = cursor_u32(&types);

		if (id == wanted)
			return cursor_string(&name);
		cursor_skip(&types, sizeof(u32) + type_detail_size(info));
	}
	return "";
}

/* As the kernel names them in kallsyms. */
static void append_symbol_name(struct buffer *name, const u8 *tag, const char *function)
{
	buffer_string(name, "bpf_prog_");
	for (size_t i = 0; i < BPF_TAG_SIZE; i++)
		buffer_printf(name, "%02x", tag[i]);
	if (*function)
		buffer_printf(name, "_%s", function);
}

static void compose_program(int fd, const struct record_origin *origin, struct composer *out)
{
	CLEANUP(arena_deinit) struct arena arena = {};
	struct type_names names = { .arena = &arena };
	struct bpf_prog_info info = {};

	if (!get_info(fd, &info, sizeof(info)) || !info.nr_jited_ksyms)
		return;

	u32 count = info.nr_jited_ksyms;
	u64 *addresses = arena_array(&arena, count, sizeof(*addresses));
	u32 *lengths = arena_array(&arena, count, sizeof(*lengths));
	u8 *tags = arena_array(&arena, count, BPF_TAG_SIZE);
	struct bpf_func_info *functions = arena_array(&arena, count, sizeof(*functions));

	info = (struct bpf_prog_info){
		.nr_jited_ksyms = count,
		.jited_ksyms = (uintptr_t)addresses,
		.nr_jited_func_lens = count,
		.jited_func_lens = (uintptr_t)lengths,
		.nr_prog_tags = count,
		.prog_tags = (uintptr_t)tags,
		.nr_func_info = count,
		.func_info_rec_size = sizeof(*functions),
		.func_info = (uintptr_t)functions,
	};
	if (!addresses || !lengths || !tags || !functions || !get_info(fd, &info, sizeof(info)))
		return;
	if (info.btf_id)
		load_type_names(&names, info.btf_id);
	for (size_t i = 0; i < count; i++) {
		CLEANUP(buffer_deinit) struct buffer name = {};
		const char *function = type_name(&names, functions[i].type_id);
		struct ksymbol_record symbol = { addresses[i], lengths[i],
						 .type = KSYMBOL_TYPE_BPF };

		append_symbol_name(&name, tags + i * BPF_TAG_SIZE,
				   *function ? function :
				   i	     ? "F" :
					       info.name);
		symbol.name = buffer_terminate(&name);
		/* Without the JIT a program is interpreted, and has no code of its own. */
		if (symbol.address && symbol.length)
			compose_ksymbol(out, &symbol, origin);
	}
}

void bpf_programs_compose(const struct record_origin *origin, struct composer *out)
{
	union bpf_attr request;

	memset(&request, 0, sizeof(request));
	for (; call_bpf(BPF_PROG_GET_NEXT_ID, &request) == 0; request.start_id = request.next_id) {
		AUTO_CLOSE int fd = open_by_id(BPF_PROG_GET_FD_BY_ID, request.next_id);

		compose_program(fd, origin, out);
	}
}
