#include "store/origin.h"

#include <fcntl.h>
#include <sys/utsname.h>

#include "base/file.h"
#include "formats/elf/elf_file.h"
#include "formats/kernel/kallsyms_reader.h"
#include "store/live_process.h"

#define KERNEL_NAME "[kernel.kallsyms]"
#define LARGEST_NOTES (64 * KIB)
/* The start of the text comes early in kallsyms, and reading it all takes 50 ms. */
#define KALLSYMS_LINES_SEARCHED 4096
/* Setting the clock moves the apparent time of the boot. */
#define BOOT_TIME_SLACK_SECONDS 60
/*
 * What a recorder usually takes from its last sample to its last write. Any more would cast doubt
 * on programs that were built just before the recording.
 */
#define FINISHING_SECONDS 5

struct origin_state {
	struct once once;
	struct origin origin;

	/* From the kernel's mapping record. Written under once.lock. */
	bool has_map;
	char reference_symbol[sizeof("_stext")];
	u64 reference_address;
	struct build_id kernel_id;
};

struct origin_state *origin_state_create(void)
{
	return calloc(1, sizeof(struct origin_state));
}

static struct build_id listed_kernel_id(const struct recording *recording)
{
	const struct build_id *id =
		recording ? recording_build_id(recording, KERNEL_NAME, false) : NULL;

	return id ? *id : (struct build_id){};
}

void origin_note_kernel_map(struct store *store, const struct mmap_record *mmap)
{
	struct origin_state *state = store->origin;

	if (!starts_with(mmap->path, KERNEL_NAME) || !once_begin(&state->once))
		return;
	if (!state->has_map) {
		const char *symbol = mmap->path + strlen(KERNEL_NAME);

		state->has_map = true;
		state->kernel_id =
			mmap->build_id.size ? mmap->build_id : listed_kernel_id(store->recording);
		state->reference_address = mmap->page_offset ? mmap->page_offset : mmap->start;
		strcpy(state->reference_symbol, strcmp(symbol, "_stext") ? "_text" : "_stext");
	}
	pthread_mutex_unlock(&state->once.lock);
}

struct build_id running_kernel_id(void)
{
	CLEANUP(buffer_deinit) struct buffer notes = {};

	error_destroy(file_read("/sys/kernel/notes", LARGEST_NOTES, &notes));
	return elf_notes_build_id(buffer_bytes(&notes), false);
}

static void weigh(struct origin *origin, enum likeness *likeness, bool same, const char *difference)
{
	if (*likeness != LIKENESS_OTHER)
		*likeness = same ? LIKENESS_SAME : LIKENESS_OTHER;
	if (!same && !origin->difference)
		origin->difference = difference;
}

static void compare_kernels(struct origin *origin, const struct recording *recording)
{
	const struct environment *recorded = &recording->environment;
	struct utsname host;

	if (uname(&host))
		return;

	enum arch arch = arch_from_name(host.machine);

	if (recorded->arch && arch && arch_compat(recorded->arch) != arch_compat(arch))
		weigh(origin, &origin->kernel, false, "the architecture differs");
	else
		origin->is_this_machine =
			recorded->hostname && !strcmp(recorded->hostname, host.nodename);
	if (recorded->os_release && *recorded->os_release)
		weigh(origin, &origin->kernel, !strcmp(recorded->os_release, host.release),
		      "the kernel release differs");
	else if (recording->producer != PRODUCER_PERF)
		weigh(origin, &origin->kernel, false, "the recording is from a mobile device");
	if (origin->recorded_kernel_id.size && origin->running_kernel_id.size)
		weigh(origin, &origin->kernel,
		      build_id_matches(&origin->recorded_kernel_id, &origin->running_kernel_id),
		      "the kernel's build ID differs");
}

static struct timespec end_of(const struct recording *recording)
{
	const struct environment *recorded = &recording->environment;
	struct timespec end = recording->seekable ? recording->modified : (struct timespec){};

	/* Copying a recording renews its mtime, so its own clock is the better witness. */
	if (recorded->has_clock_data && recorded->last_sample_time > recorded->sample_clock_ns) {
		u64 wall = add_saturating(recorded->wall_clock_ns,
					  recorded->last_sample_time - recorded->sample_clock_ns);
		struct timespec last = { wall / NSEC_PER_SEC, wall % NSEC_PER_SEC };

		if (!end.tv_sec || is_later(end, last))
			end = last;
	}
	return end;
}

static struct timespec start_of(const struct environment *recorded, struct timespec end)
{
	u64 seconds = (recorded->last_sample_time - recorded->first_sample_time) / NSEC_PER_SEC +
		      FINISHING_SECONDS;

	if (!recorded->first_sample_time || seconds >= (u64)end.tv_sec)
		return (struct timespec){};
	return (struct timespec){ .tv_sec = end.tv_sec - seconds };
}

/* A copy is born later than its last write, and then says nothing. */
static bool predates_file(const struct recording *recording, struct timespec moment)
{
	struct statx times;

	if (statx(AT_FDCWD, recording->path, 0, STATX_BTIME, &times) ||
	    !(times.stx_mask & STATX_BTIME))
		return false;

	struct timespec born = { times.stx_btime.tv_sec, times.stx_btime.tv_nsec };

	return !is_later(born, recording->modified) && !is_later(moment, born);
}

enum write_time origin_date_write(const struct recording *recording, struct timespec written,
				  u64 time)
{
	const struct environment *recorded = recording ? &recording->environment : NULL;
	struct timespec end = recording ? end_of(recording) : (struct timespec){};

	if (!end.tv_sec)
		return WRITTEN_BEFORE;
	if (is_later(written, end))
		return WRITTEN_AFTER_THE_END;

	struct timespec start = start_of(recorded, end);

	if (!start.tv_sec || !is_later(written, start) || predates_file(recording, written))
		return WRITTEN_BEFORE;

	u64 moment = MAX(time, recorded->first_sample_time);
	u64 before_end = recorded->last_sample_time - MIN(moment, recorded->last_sample_time);

	if ((u64)(timespec_nanoseconds(end) - timespec_nanoseconds(written)) < before_end)
		return WRITTEN_AFTER_THE_MOMENT;
	return recorded->has_clock_data ? WRITTEN_BEFORE : WRITTEN_DURING;
}

static bool predates_boot(struct timespec moment)
{
	return moment.tv_sec &&
	       moment.tv_sec < boot_time() / (s64)NSEC_PER_SEC - BOOT_TIME_SLACK_SECONDS;
}

static void judge(struct origin_state *state, const struct recording *recording)
{
	struct origin *origin = &state->origin;

	/* A pipe's reader may be adding to the table, so only that thread looks at it. */
	if (!state->has_map && recording->form != RECORDING_PIPE)
		state->kernel_id = listed_kernel_id(recording);
	origin->ended = end_of(recording);
	origin->began = start_of(&recording->environment, origin->ended);
	origin->recorded_kernel_id = state->kernel_id;
	compare_kernels(origin, recording);
	if (origin->kernel == LIKENESS_OTHER) {
		origin->boot = LIKENESS_OTHER;
	} else if (state->reference_address) {
		u64 address;

		/* It is zero if the kernel hides it. */
		if (kallsyms_peek(RUNNING_KALLSYMS, state->reference_symbol,
				  KALLSYMS_LINES_SEARCHED, &address) &&
		    address)
			weigh(origin, &origin->boot, address == state->reference_address,
			      "the kernel's text address differs");
	}
	if (origin->kernel == LIKENESS_UNKNOWN)
		origin->kernel = origin->boot;
	origin->elsewhere = origin->boot == LIKENESS_OTHER;
	if (predates_boot(origin->ended))
		weigh(origin, &origin->boot, false, "the recording is older than this boot");
}

const struct origin *origin_of(struct store *store)
{
	struct origin_state *state = store->origin;

	if (once_begin(&state->once)) {
		state->origin.running_kernel_id = running_kernel_id();
		if (store->recording)
			judge(state, store->recording);
		once_end(&state->once);
	}
	return &state->origin;
}
