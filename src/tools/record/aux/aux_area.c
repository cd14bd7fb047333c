#include "tools/record/aux/aux_area.h"

/* Trace never has this many zeros in a row, so they show that an area has not been filled yet. */
#define UNWRITTEN_PROOF 512
/* Readers take a record's trace into memory at once. */
#define LARGEST_PART (256 * MIB)

/* Intel PT's timestamps lack their top byte, which a decoder takes from this. */
static u64 read_reference(void)
{
#if defined(__x86_64__) || defined(__i386__)
	return __builtin_ia32_rdtsc();
#else
	return 0;
#endif
}

static struct error *save_part(const struct aux_area *area, u64 start, size_t size,
			       struct writer *writer)
{
	static const u8 zeros[sizeof(u64)];
	CLEANUP(composer_deinit) struct composer header = {};
	size_t offset = start & (area->size - 1), before_wrap = MIN(size, area->size - offset);
	size_t padded = align_up(size, sizeof(zeros));
	size_t begun = compose_begin(&header, RECORD_AUXTRACE, 0);

	compose_u64(&header, padded);
	compose_u64(&header, start);
	compose_u64(&header, read_reference());
	compose_u32(&header, area->index);
	compose_u32(&header, area->tid);
	compose_u32(&header, area->cpu);
	compose_end(&header, begun);
	TRY(composer_check(&header));
	TRY(writer_write_auxtrace(writer, buffer_bytes(&header.out)));
	TRY(writer_write_plain(writer, (struct bytes){ area->data + offset, before_wrap }));
	TRY(writer_write_plain(writer, (struct bytes){ area->data, size - before_wrap }));
	return writer_write_plain(writer, (struct bytes){ zeros, padded - size });
}

static struct error *save(const struct aux_area *area, u64 start, u64 end, struct writer *writer)
{
	for (start = MAX(start, end - MIN(end, area->size)); start < end; start += LARGEST_PART)
		TRY(save_part(area, start, MIN(end - start, LARGEST_PART), writer));
	return NULL;
}

struct error *aux_area_drain(struct aux_area *area, struct writer *writer)
{
	u64 head = aux_area_head(area);

	TRY(save(area, area->saved, head, writer));
	area->saved = head;
	__atomic_store_n(&area->page->aux_tail, head, __ATOMIC_RELEASE);
	return NULL;
}

static bool was_filled(const struct aux_area *area)
{
	static const u8 zeros[UNWRITTEN_PROOF];

	return memcmp(area->data + area->size - sizeof(zeros), zeros, sizeof(zeros)) != 0;
}

struct error *aux_area_snapshot(struct aux_area *area, bool head_wraps, struct writer *writer)
{
	u64 head = aux_area_head(area), start = area->saved;

	if (head_wraps) {
		/* There is no telling what is new. Readers find the overlap of two snapshots. */
		start = 0;
		head = (head & (area->size - 1)) + (was_filled(area) ? area->size : 0);
	}
	area->saved = head;
	return save(area, start, head, writer);
}
