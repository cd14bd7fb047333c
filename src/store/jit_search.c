#include "store/jit_search.h"

#include <errno.h>
#include <stdio.h>

#include "store/cache/cache.h"
#include "store/cache/label.h"
#include "store/live_process.h"
#include "store/origin.h"

/*
 * The most that a recorder may take from its last sample to its last write. It is above origin.c's
 * estimate, since too little here would refuse a process's own map.
 */
#define FINISHING_TIME (10 * (s64)NSEC_PER_SEC)
#define NOT_KNOWN INT64_MAX

struct finder {
	struct search search;
	const struct jit_writer *writer;
	const struct recording *recording;
	const struct origin *origin;
	bool pid_in_use, is_alive; /* by any process; by the recorded one */
	struct live_process live;
	char *path;
};

struct build_id jit_cache_id(const struct store *store, const struct object_identity *identity)
{
	if (identity->build_id.size)
		return identity->build_id;
	return recording_label(store->recording, base_name(identity->path), 0);
}

/* By the wall clock, and rather too early than too late. NOT_KNOWN if nothing says. */
static s64 estimate_birth(const struct finder *finder)
{
	const struct environment *recorded = &finder->recording->environment;
	u64 born = finder->writer->born, ended = timespec_nanoseconds(finder->origin->ended);
	s64 by_boot = NOT_KNOWN, by_end = NOT_KNOWN;

	if (finder->is_alive)
		return finder->live.started;
	if (recorded->has_clock_data && born)
		return recorded->wall_clock_ns + (born - recorded->sample_clock_ns);
	if (finder->origin->boot != LIKENESS_OTHER)
		by_boot = boot_time() + born;
	if (ended && recorded->last_sample_time &&
	    recorded->last_sample_time < FIRST_ARTIFICIAL_TIME)
		by_end = ended - (recorded->last_sample_time - born) - FINISHING_TIME;
	/* Either can be late: a copy renews the recording's end, and clocks drift after a boot. */
	return MIN(by_boot, by_end);
}

static bool is_trusted_owner(const struct finder *finder, uid_t owner)
{
	/* One that is gone is taken to have been the recorder's. */
	const struct live_process gone = { .user = finder->recording->owner,
					   .file_user = finder->recording->owner };

	return finder->recording->options.force ||
	       live_process_trusts_owner(finder->is_alive ? &finder->live : &gone, owner);
}

/*
 * A recording does not say whose a process was. Once that is gone, a map of another user's is
 * taken for its own only if it was last touched, or given away, before the recording ended.
 */
static bool could_be_own(const struct finder *finder, const struct stat *status)
{
	return !finder->is_alive && finder->recording->environment.last_sample_time &&
	       is_later(finder->recording->modified, status->st_ctim);
}

static struct verdict distrust(const char *objection)
{
	return verdict_refuse(UNKNOWN_JIT_MAP_UNTRUSTED, "%s", objection);
}

static struct verdict weigh_map(const struct finder *finder, const struct candidate *candidate)
{
	const struct stat *status = &candidate->status;
	s64 modified = timespec_nanoseconds(status->st_mtim), birth = estimate_birth(finder);
	struct stat link;

	if (birth != NOT_KNOWN && file_predates_process(status, birth))
		return distrust("it is older than the process");
	if (finder->pid_in_use && !finder->is_alive && modified > finder->live.started)
		return distrust("it belongs to a later process with the same pid");
	if (lstat(candidate->path, &link) ||
	    (S_ISLNK(link.st_mode) && !is_trusted_owner(finder, link.st_uid)))
		return distrust("it is another user's link");
	if (is_trusted_owner(finder, status->st_uid))
		return verdict_admit(TRUST_PROVEN);
	return could_be_own(finder, status) ? verdict_admit(TRUST_UNVERIFIED) :
					      distrust("it belongs to another user");
}

/* The reader opens the file, and warns if it cannot. */
static struct error *look_at(struct candidate *candidate)
{
	if (stat(candidate->path, &candidate->status) == 0)
		return NULL;
	if (errno == EACCES)
		return error_create(ERROR_NOT_FOUND, "permission denied");
	return error_os(errno, "%s", candidate->path);
}

static struct verdict weigh(struct search *search, struct candidate *candidate)
{
	const struct finder *finder = container_of(search, struct finder, search);

	if (!S_ISREG(candidate->status.st_mode))
		return distrust("it is not a regular file");
	if (candidate->provenance == PROVENANCE_CACHE && !candidate->status.st_size)
		return verdict_refuse(UNKNOWN_FILE_MISSING, "it is empty");
	if (candidate->provenance != PROVENANCE_RECORDED_PATH ||
	    search->query.store->options.trust_paths)
		return verdict_admit(TRUST_VOUCHED);
	return finder->writer->is_dump ? verdict_admit(TRUST_PROVEN) : weigh_map(finder, candidate);
}

static bool keep(struct search *search, struct candidate *candidate)
{
	char *path = strdup(candidate->path);

	if (!path)
		store_note_out_of_memory(search->query.store);
	container_of(search, struct finder, search)->path = path;
	return true;
}

static const struct judge judge = { look_at, weigh, keep, .absence = "not found" };

/* The file as the process sees it, under the pid that it knows itself by. */
static void search_live_process(struct finder *finder)
{
	char root[sizeof("/proc/-2147483648/root")] = "";

	if (finder->live.has_other_root)
		snprintf(root, sizeof(root), "/proc/%" PRId32 "/root", finder->writer->pid);
	if (finder->writer->is_dump)
		search_path(&finder->search, PROVENANCE_RECORDED_PATH, "%s%s", root,
			    finder->search.query.identity->path);
	else
		search_path(&finder->search, PROVENANCE_RECORDED_PATH,
			    "%s/tmp/perf-%" PRId32 ".map", root, finder->live.inner_pid);
}

static bool process_sees_our_paths(const struct finder *finder)
{
	return finder->is_alive && !finder->live.has_other_root &&
	       finder->live.inner_pid == finder->writer->pid;
}

static void look_for_process(struct finder *finder)
{
	const struct timespec ended = finder->origin->ended;

	finder->pid_in_use = finder->origin->boot != LIKENESS_OTHER &&
			     live_process_find(finder->writer->pid, &finder->live);
	finder->is_alive = finder->pid_in_use &&
			   (!ended.tv_sec ||
			    finder->live.started - CLOCK_SLACK <= timespec_nanoseconds(ended));
}

char *jit_search(struct file_query query, const struct jit_writer *writer, enum trust *trust,
		 enum unknown_reason *reason)
{
	struct finder finder = { .search = { query, &judge },
				 .writer = writer,
				 .recording = query.store->recording,
				 .origin = origin_of(query.store) };
	struct search *search = &finder.search;
	struct build_id id = jit_cache_id(query.store, query.identity);

	look_for_process(&finder);
	if (query.store->options.symfs)
		search_recorded_path(search, PROVENANCE_USER, "%s", query.identity->path);
	/* A process that still runs may have written more since the recorder took its copy. */
	if (finder.is_alive)
		search_live_process(&finder);
	if (query.identity->build_id.size)
		search_cache(search, &id, CACHE_ELF);
	if (!process_sees_our_paths(&finder))
		search_path(search, PROVENANCE_RECORDED_PATH, "%s", query.identity->path);
	if (!query.identity->build_id.size)
		search_cache(search, &id, CACHE_ELF);
	*trust = search->trust;
	*reason =
		search->refusal == UNKNOWN_JIT_MAP_UNTRUSTED ? search->refusal : UNKNOWN_NO_JIT_MAP;
	return finder.path;
}
