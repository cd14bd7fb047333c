#include "store/evidence.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

#include "base/file.h"
#include "base/local_id.h"
#include "store/live_process.h"

struct verdict evidence_weigh_id(const struct build_id *id, const struct elf_file *file)
{
	char found[BUILD_ID_TEXT_SIZE], wanted[BUILD_ID_TEXT_SIZE];

	if (local_id_kind(id) == LOCAL_ID_CONTENTS) {
		struct build_id hash = local_id_of_contents(file_image_whole(&file->image));

		if (build_id_matches(id, &hash))
			return verdict_admit(TRUST_PROVEN);
		return verdict_refuse(UNKNOWN_FILE_CHANGED,
				      "its contents are not the recorded ones");
	}
	if (build_id_matches(id, &file->build_id))
		return verdict_admit(TRUST_PROVEN);
	if (!id->size)
		return verdict_refuse(UNKNOWN_FILE_MISSING,
				      "there is no build ID to check it against");
	return verdict_refuse(UNKNOWN_BUILD_ID_MISMATCH, "its build ID is %s, not %s",
			      file->build_id.size ? build_id_format(&file->build_id, found) :
						    "missing",
			      build_id_format(id, wanted));
}

u32 inode_generation(int fd)
{
	/* The request's number speaks of a long, but file systems store an int. */
	union {
		long room;
		u32 generation;
	} answer = {};

	return ioctl(fd, FS_IOC_GETVERSION, &answer) ? 0 : answer.generation;
}

static u32 file_system_of(int fd)
{
	struct statfs system;

	return fstatfs(fd, &system) ? 0 : (u32)system.f_type;
}

/* These show perf events the numbers that they show stat. An overlay and btrfs do not. */
static bool has_reliable_numbers(u32 file_system)
{
	return file_system == EXT4_SUPER_MAGIC || file_system == XFS_SUPER_MAGIC ||
	       file_system == F2FS_SUPER_MAGIC || file_system == TMPFS_MAGIC;
}

static bool is_on_mapped_device(const struct object_identity *mapped, const struct stat *status)
{
	return major(status->st_dev) == mapped->major && minor(status->st_dev) == mapped->minor;
}

enum likeness evidence_compare_inodes(const struct object_identity *mapped,
				      const struct candidate *candidate)
{
	bool same_device = is_on_mapped_device(mapped, &candidate->status);

	if (!mapped->inode || candidate->fd < 0)
		return LIKENESS_UNKNOWN;
	if (candidate->status.st_ino != mapped->inode) {
		u32 file_system = file_system_of(candidate->fd);

		return has_reliable_numbers(file_system) ||
				       (same_device && file_system != OVERLAYFS_SUPER_MAGIC) ?
			       LIKENESS_OTHER :
			       LIKENESS_UNKNOWN;
	}

	u32 generation = mapped->generation ? inode_generation(candidate->fd) : 0;

	if (generation)
		return generation == (u32)mapped->generation ? LIKENESS_SAME : LIKENESS_OTHER;
	return same_device ? LIKENESS_SAME : LIKENESS_UNKNOWN;
}

static struct verdict admit_if_plausible(const struct file_query *query,
					 const struct first_mapping *mapping,
					 const struct elf_file *file, enum trust trust)
{
	const struct recording *recording = query->store->recording;
	enum arch arch = recording ? recording->environment.arch : ARCH_UNKNOWN;
	/* Where an inode was recorded and does not confirm the file, its segments must do more. */
	enum fit needed =
		trust == TRUST_UNVERIFIED && query->identity->inode ? FIT_INSIDE : FIT_OVERLAPS;

	if (arch && arch_compat(arch) != arch_compat(file->arch))
		return verdict_refuse(origin_reason(origin_of(query->store)),
				      "its architecture is %s, not %s", arch_name(file->arch),
				      arch_name(arch));
	if (query->identity->kind == OBJECT_FILE && mapping_fit(mapping, file) < needed)
		return verdict_refuse(UNKNOWN_FILE_CHANGED, "its segments do not fit the mapping");
	return verdict_admit(trust);
}

static struct verdict weigh_without_id(const struct file_query *query,
				       const struct first_mapping *mapping,
				       const struct candidate *candidate)
{
	const struct origin *origin = origin_of(query->store);
	enum likeness inode = evidence_compare_inodes(query->identity, candidate);
	enum write_time written = origin_date_write(query->store->recording,
						    candidate->status.st_mtim, mapping->time);

	if (query->identity->guest)
		return verdict_refuse(UNKNOWN_OTHER_MACHINE,
				      "a guest mapped it, without a build ID");
	if (inode != LIKENESS_SAME && origin->elsewhere)
		return verdict_refuse(origin_reason(origin), "no build ID was recorded, and %s",
				      origin->difference);
	if (inode == LIKENESS_OTHER)
		return verdict_refuse(is_on_mapped_device(query->identity, &candidate->status) ?
					      UNKNOWN_FILE_CHANGED :
					      UNKNOWN_FILE_UNIDENTIFIED,
				      "it is not the inode that was mapped");
	if (written >= WRITTEN_AFTER_THE_MOMENT)
		return verdict_refuse(UNKNOWN_FILE_CHANGED, "it was modified after %s",
				      written == WRITTEN_AFTER_THE_END ? "the recording" :
									 "it was mapped");
	if (inode == LIKENESS_SAME)
		return verdict_admit(origin->ended.tv_sec && written == WRITTEN_BEFORE ?
					     TRUST_PROVEN :
					     TRUST_UNVERIFIED);
	if (candidate->provenance != PROVENANCE_RECORDED_PATH)
		return verdict_refuse(UNKNOWN_FILE_MISSING,
				      "nothing shows that it is the mapped file");
	return admit_if_plausible(query, mapping, candidate->elf, TRUST_UNVERIFIED);
}

/* The hash is of the file as it is stored, which may be a zip around the ELF file. */
static bool has_hash(const struct build_id *id, const struct candidate *candidate)
{
	struct build_id hash = {};

	error_destroy(local_id_of_file(candidate->fd, candidate->path, &hash));
	return build_id_matches(id, &hash);
}

struct verdict evidence_weigh(const struct file_query *query, const struct first_mapping *mapping,
			      const struct candidate *candidate)
{
	const struct build_id *id = &query->identity->build_id;
	const struct elf_file *file = candidate->elf;
	bool is_vouched_for = candidate->provenance == PROVENANCE_USER ||
			      candidate->provenance == PROVENANCE_LABEL;

	if (candidate->provenance == PROVENANCE_HELD)
		return verdict_admit(TRUST_PROVEN);
	if (local_id_kind(id) == LOCAL_ID_CONTENTS &&
	    file->image.size != (u64)candidate->status.st_size && has_hash(id, candidate))
		return verdict_admit(TRUST_PROVEN);
	if (id->size) {
		struct verdict verdict = evidence_weigh_id(id, file);

		if (verdict.trust || !is_vouched_for || file->build_id.size)
			return verdict;
	}
	if (is_vouched_for)
		return admit_if_plausible(query, mapping, file, TRUST_VOUCHED);
	return weigh_without_id(query, mapping, candidate);
}

static bool was_born_during_recording(const struct origin *origin, int fd)
{
	struct statx times;

	if (statx(fd, "", AT_EMPTY_PATH, STATX_BTIME, &times) || !(times.stx_mask & STATX_BTIME))
		return false;

	struct timespec born = { times.stx_btime.tv_sec, times.stx_btime.tv_nsec };

	return !origin->elsewhere && origin->began.tv_sec && is_later(born, origin->began) &&
	       !is_later(born, origin->ended);
}

bool evidence_id_is_of_successor(const struct file_query *query,
				 const struct first_mapping *mapping)
{
	const struct object_identity *identity = query->identity;
	struct candidate file = { identity->path, .fd = -1 };
	struct build_id id = {};

	/* A mapping record holds either an ID or an inode, so with both the ID is the table's. */
	if (!identity->build_id.size || !identity->inode)
		return false;
	error_destroy(candidate_open(&file));

	AUTO_CLOSE int fd = file.fd;
	enum likeness inode = evidence_compare_inodes(identity, &file);
	bool was_replaced = inode == LIKENESS_OTHER &&
			    is_on_mapped_device(identity, &file.status) &&
			    was_born_during_recording(origin_of(query->store), fd);
	bool was_overwritten = inode == LIKENESS_SAME &&
			       origin_date_write(query->store->recording, file.status.st_mtim,
						 mapping->time) == WRITTEN_AFTER_THE_MOMENT;

	if (was_replaced || was_overwritten)
		error_destroy(elf_read_build_id(fd, identity->path, &id));
	return build_id_matches(&identity->build_id, &id);
}

/* In nanoseconds; 1 unless it was during the recording. */
static u64 find_write_time(const struct store *store, const struct object_identity *identity)
{
	struct stat status;

	if (stat(identity->path, &status) || status.st_ino != identity->inode ||
	    origin_date_write(store->recording, status.st_mtim, 0) != WRITTEN_AFTER_THE_MOMENT)
		return 1;
	return timespec_nanoseconds(status.st_mtim);
}

bool evidence_predates_rewrite(struct store *store, const struct object_identity *identity,
			       u64 time)
{
	if (!identity->inode || !store->recording || !store->recording->seekable)
		return false;
	pthread_mutex_lock(&store->lock);

	struct table_slot *slot =
		table_insert(&store->write_times,
			     hash_bytes(identity->path, strlen(identity->path)) + identity->inode);

	if (slot && !slot->number)
		slot->number = find_write_time(store, identity);

	u64 written = slot ? slot->number : 1;

	pthread_mutex_unlock(&store->lock);
	if (!slot)
		store_note_out_of_memory(store);
	return written > 1 && origin_date_write(store->recording,
						(struct timespec){ written / NSEC_PER_SEC,
								   written % NSEC_PER_SEC },
						time) == WRITTEN_AFTER_THE_MOMENT;
}
