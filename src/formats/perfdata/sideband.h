/*
 * The records that describe the machine rather than sample it. Each parser fails if the record is
 * too short; strings and bytes point into the record.
 */
#pragma once

#include "base/build_id.h"
#include "formats/perfdata/record.h"

/* RECORD_MMAP and RECORD_MMAP2. */
struct mmap_record {
	s32 pid, tid;
	u64 start, length, page_offset;
	u32 major, minor; /* these four are zero in RECORD_MMAP, and with a build ID */
	u64 inode, generation;
	struct build_id build_id;
	u32 tag;  /* ours, in the three spare bytes before a build ID; see store/fingerprint.h */
	u64 time; /* the record's; it is not written */
	u32 protection, flags; /* mmap's; from `misc` in RECORD_MMAP */
	const char *path;
};

struct comm_record {
	s32 pid, tid;
	const char *comm;
};

/* RECORD_FORK and RECORD_EXIT. */
struct task_record {
	s32 pid, parent_pid, tid, parent_tid;
	u64 time;
};

struct ksymbol_record {
	u64 address;
	u32 length;
	u16 type, flags;
	const char *name;
};

#define KSYMBOL_TYPE_BPF 1
#define KSYMBOL_UNREGISTER 1

struct text_poke_record {
	u64 address;
	struct bytes old_bytes, new_bytes;
};

/* RECORD_BUILD_ID, and an entry of the build ID feature. */
struct build_id_record {
	s32 pid;
	enum cpu_mode mode;
	struct build_id build_id;
	const char *path;
};

MUST_CHECK struct error *mmap_record_parse(const struct record *record, struct mmap_record *mmap);
MUST_CHECK struct error *comm_record_parse(const struct record *record, struct comm_record *comm);
MUST_CHECK struct error *task_record_parse(const struct record *record, struct task_record *task);
MUST_CHECK struct error *ksymbol_record_parse(const struct record *record,
					      struct ksymbol_record *ksymbol);
MUST_CHECK struct error *text_poke_record_parse(const struct record *record,
						struct text_poke_record *poke);
MUST_CHECK struct error *build_id_record_parse(const struct record *record,
					       struct build_id_record *entry);

/* What follows the pid in such an entry. */
void build_id_entry_read(struct cursor *cursor, u16 misc, struct build_id_record *entry);

/* The thread that a record is about, which need not be its writer. False if its body names none. */
bool record_subject(const struct record *record, s32 *pid, s32 *tid);
