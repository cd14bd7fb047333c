/* What follows "PERF_RECORD_NAME" for the records that describe the machine. */
#include <sys/mman.h>

#include "views/script/printer.h"

#define POKE_BYTES_PER_LINE 16
#define NAMESPACES_PER_LINE 4
#define BPF_PROGRAM_NAME_SIZE 512
#define BPF_KEY_SIZE 64
#define BPF_VALUE_SIZE 256

static void end_with(struct buffer *out, const char *name)
{
	buffer_printable(out, name);
	buffer_char(out, '\n');
}

static struct error *describe_mmap(const struct record *record, struct buffer *out)
{
	char id[BUILD_ID_TEXT_SIZE];
	struct mmap_record mmap;

	TRY(mmap_record_parse(record, &mmap));
	buffer_printf(out, " %d/%d: [%#" PRIx64 "(%#" PRIx64 ") @ %#" PRIx64, mmap.pid, mmap.tid,
		      mmap.start, mmap.length, mmap.page_offset);
	if (record->type == RECORD_MMAP) {
		buffer_string(out, record->misc & MISC_MMAP_DATA ? "]: r " : "]: x ");
		end_with(out, mmap.path);
		return NULL;
	}
	if (record->misc & MISC_MMAP_BUILD_ID)
		buffer_printf(out, " <%s>", build_id_format(&mmap.build_id, id));
	else
		buffer_printf(out, " %02x:%02x %" PRIu64 " %" PRIu64, mmap.major, mmap.minor,
			      mmap.inode, mmap.generation);
	buffer_printf(out, "]: %c%c%c%c ", mmap.protection & PROT_READ ? 'r' : '-',
		      mmap.protection & PROT_WRITE ? 'w' : '-',
		      mmap.protection & PROT_EXEC ? 'x' : '-', mmap.flags & MAP_SHARED ? 's' : 'p');
	end_with(out, mmap.path);
	return NULL;
}

static struct error *describe_comm(const struct record *record, struct buffer *out)
{
	struct comm_record comm;

	TRY(comm_record_parse(record, &comm));
	buffer_string(out, record->misc & MISC_COMM_EXEC ? " exec: " : ": ");
	buffer_printable(out, comm.comm);
	buffer_printf(out, ":%d/%d\n", comm.pid, comm.tid);
	return NULL;
}

static struct error *describe_task(const struct record *record, struct buffer *out)
{
	struct task_record task;

	TRY(task_record_parse(record, &task));
	buffer_printf(out, "(%d:%d):(%d:%d)\n", task.pid, task.tid, task.parent_pid,
		      task.parent_tid);
	return NULL;
}

static struct error *describe_ksymbol(const struct record *record, struct buffer *out)
{
	struct ksymbol_record ksymbol;

	TRY(ksymbol_record_parse(record, &ksymbol));
	buffer_printf(out, " addr %" PRIx64 " len %u type %u flags 0x%x name ", ksymbol.address,
		      ksymbol.length, ksymbol.type, ksymbol.flags);
	end_with(out, ksymbol.name);
	return NULL;
}

static void print_poke_bytes(struct buffer *out, const char *age, struct bytes code)
{
	for (size_t i = 0; i < code.size; i++) {
		if (i % POKE_BYTES_PER_LINE == 0)
			buffer_printf(out, "            %s bytes:", age);
		buffer_printf(out, " %02x", code.data[i]);
		if ((i + 1) % POKE_BYTES_PER_LINE == 0 || i + 1 == code.size)
			buffer_char(out, '\n');
	}
}

static struct error *describe_text_poke(struct resolver *resolver, const struct item *item,
					struct buffer *out)
{
	struct text_poke_record poke;

	TRY(text_poke_record_parse(&item->record, &poke));

	const struct location *location =
		resolver_locate(resolver, item->scene, CPU_MODE_KERNEL, poke.address);

	buffer_printf(out, " %" PRIx64 " ", poke.address);
	if (location->symbol.name)
		print_symbol(out, location, FIELD_SYMOFF);
	buffer_printf(out, " old len %zu new len %zu\n", poke.old_bytes.size, poke.new_bytes.size);
	print_poke_bytes(out, "Old", poke.old_bytes);
	print_poke_bytes(out, "New", poke.new_bytes);
	return NULL;
}

static void describe_switch(const struct record *record, struct cursor *body, struct buffer *out)
{
	bool leaves = record->misc & MISC_SWITCH_OUT;

	if (!leaves)
		buffer_string(out, " IN         ");
	else
		buffer_string(out, record->misc & MISC_SWITCH_OUT_PREEMPT ? " OUT preempt" :
									    " OUT        ");
	if (record->type == RECORD_SWITCH_CPU_WIDE) {
		buffer_printf(out, "  %s pid/tid: %5d", leaves ? "next" : "prev",
			      (s32)cursor_u32(body));
		buffer_printf(out, "/%-5d", (s32)cursor_u32(body));
	}
	buffer_char(out, '\n');
}

static void describe_namespaces(struct cursor *body, struct buffer *out)
{
	static const char *const names[] = { "net", "uts", "ipc", "pid", "user", "mnt", "cgroup" };
	s32 pid = (s32)cursor_u32(body), tid = (s32)cursor_u32(body);
	u64 count = cursor_u64(body);

	buffer_printf(out, " %d/%d - nr_namespaces: %" PRIu64 "\n\t\t[", pid, tid, count);
	for (size_t i = 0; i < count && !body->failed; i++) {
		u64 device = cursor_u64(body), inode = cursor_u64(body);

		if (i)
			buffer_string(out, i % NAMESPACES_PER_LINE ? ", " : ", \n\t\t ");
		buffer_printf(out, "%zu/%s: %" PRIu64 "/%#" PRIx64, i,
			      i < ARRAY_SIZE(names) ? names[i] : "UNKNOWN", device, inode);
	}
	buffer_string(out, "]\n");
}

static void describe_bpf_event(struct cursor *body, struct buffer *out)
{
	u16 type = cursor_u16(body), flags = cursor_u16(body);

	buffer_printf(out, " type %u, flags %u, id %u\n", type, flags, cursor_u32(body));
}

static const char *take_fixed_string(struct cursor *body, size_t size)
{
	struct cursor field = cursor_split(body, size);

	return cursor_string(&field);
}

static void describe_bpf_metadata(struct cursor *body, struct buffer *out)
{
	enum {
		KEY_WIDTH = 20
	};

	buffer_string(out, " prog ");
	end_with(out, take_fixed_string(body, BPF_PROGRAM_NAME_SIZE));
	for (u64 i = 0, count = cursor_u64(body); i < count && !body->failed; i++) {
		const char *key = take_fixed_string(body, BPF_KEY_SIZE);

		buffer_printf(out, "  entry %" PRIu64 ": ", i);
		buffer_repeat(out, ' ', KEY_WIDTH - strnlen(key, KEY_WIDTH));
		buffer_printable(out, key);
		buffer_string(out, " = ");
		end_with(out, take_fixed_string(body, BPF_VALUE_SIZE));
	}
}

struct error *describe_record(struct resolver *resolver, const struct item *item,
			      struct buffer *out)
{
	const struct record *record = &item->record;
	struct cursor body = record_body(record);

	switch (record->type) {
	case RECORD_MMAP:
	case RECORD_MMAP2:
		return describe_mmap(record, out);
	case RECORD_COMM:
		return describe_comm(record, out);
	case RECORD_FORK:
	case RECORD_EXIT:
		return describe_task(record, out);
	case RECORD_KSYMBOL:
		return describe_ksymbol(record, out);
	case RECORD_TEXT_POKE:
		return describe_text_poke(resolver, item, out);
	case RECORD_SWITCH:
	case RECORD_SWITCH_CPU_WIDE:
		describe_switch(record, &body, out);
		break;
	case RECORD_NAMESPACES:
		describe_namespaces(&body, out);
		break;
	case RECORD_CGROUP:
		buffer_printf(out, " cgroup: %" PRIu64 " ", cursor_u64(&body));
		end_with(out, cursor_string(&body));
		break;
	case RECORD_LOST:
		cursor_skip(&body, sizeof(u64));
		buffer_printf(out, " lost %" PRIu64 "\n", cursor_u64(&body));
		break;
	case RECORD_BPF_EVENT:
		describe_bpf_event(&body, out);
		break;
	case RECORD_BPF_METADATA:
		describe_bpf_metadata(&body, out);
		break;
	default:
		buffer_char(out, '\n');
	}
	return body.failed ? record_malformed(record) : NULL;
}
