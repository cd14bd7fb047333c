/*
 * Builds records and feature sections in memory, in either byte order. As with any buffer, append
 * freely and check once. All zeros is empty and in the host's order; one thread at a time.
 */
#pragma once

#include "base/buffer.h"
#include "formats/perfdata/sample.h"
#include "formats/perfdata/sideband.h"

struct composer {
	struct buffer out;
	bool swap;
	bool oversized; /* a record did not fit its 16-bit size, and was dropped */
};

MUST_CHECK struct error *composer_check(const struct composer *composer);
void composer_deinit(struct composer *composer);

void compose_u16(struct composer *composer, u16 value);
void compose_u32(struct composer *composer, u32 value);
void compose_u64(struct composer *composer, u64 value);

/* As in records: the text, a NUL, and zeros up to a multiple of eight bytes. */
void compose_name(struct composer *composer, const char *name);

/* As in features: a u32 length, then the padded text. */
void compose_string(struct composer *composer, const char *text);

/* Any record is begin, its body, and end, which pads it to eight bytes and fills in its size. */
size_t compose_begin(struct composer *composer, u32 type, u16 misc);
void compose_end(struct composer *composer, size_t begun);
void compose_end_unpadded(struct composer *composer, size_t begun);

/* What ends each of the kernel's records but samples, if the attr asks for it. */
void compose_trailer(struct composer *composer, const struct attr *attr,
		     const struct sample_id *id);

/* Whose a made-up record is, and when: the grounds for its trailer. */
struct record_origin {
	const struct attr *attr;
	struct sample_id id;
};

/* `type` is RECORD_MMAP or RECORD_MMAP2; the latter holds the build ID if there is one. */
void compose_mmap(struct composer *composer, u32 type, u16 misc, const struct mmap_record *mmap,
		  const struct record_origin *origin);
void compose_comm(struct composer *composer, u16 misc, const struct comm_record *comm,
		  const struct record_origin *origin);
/* `type` is RECORD_FORK or RECORD_EXIT. */
void compose_task(struct composer *composer, u32 type, u16 misc, const struct task_record *task,
		  const struct record_origin *origin);
void compose_ksymbol(struct composer *composer, const struct ksymbol_record *ksymbol,
		     const struct record_origin *origin);

/* A RECORD_BUILD_ID. A run of them is also the contents of FEATURE_BUILD_ID. */
void compose_build_id(struct composer *composer, const struct build_id_record *entry);

/* The contents of FEATURE_EVENT_DESC and FEATURE_GROUP_DESC; the latter is empty without groups. */
void compose_event_desc(struct composer *composer, const struct events *events);
void compose_group_desc(struct composer *composer, const struct events *events);

/* An attr in the composer's byte order, cut or padded to `size` bytes and saying so. */
void compose_attr(struct composer *composer, struct bytes raw_attr, size_t size);
