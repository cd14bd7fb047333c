#include "store/evidence.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

#include "base/file.h"
#include "base/local_id.h"
#include "store/origin.h"

#define LARGEST_PAGE (64 * KIB)

struct verdict evidence_weigh_id(const struct build_id *id, const struct elf_file *file)
{
	char found[BUILD_ID_TEXT_SIZE], wanted[BUILD_ID_TEXT_SIZE];

	if (local_id_kind(id) == LOCAL_ID_CONTENTS) {
		struct build_id hash = local_id_of_contents(file->image);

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

/* Zero where the file system keeps none. */
static u32 generation_of(int fd)
{
	/* The request's number speaks of a long, but file systems store an int. */
	union {
		long room;
		u32 generation;
	} answer = {};

	return ioctl(fd, FS_IOC_GETVERSION, &answer) ? 0 : answer.generation;
}

/* An overlay shows other numbers to stat than to perf events, and they change with each mount. */
static bool is_on_overlay(int fd)
{
	struct statfs system;

	return !fstatfs(fd, &system) && system.f_type == OVERLAYFS_SUPER_MAGIC;
}

static enum likeness compare_inodes(const struct file_query *query, const struct stat *status,
				    int fd)
{
	const struct object_identity *mapped = query->identity;
	bool same_device =
		major(status->st_dev) == mapped->major && minor(status->st_dev) == mapped->minor;

	if (!mapped->inode || fd < 0)
		return LIKENESS_UNKNOWN;
	if (status->st_ino != mapped->inode)
		return same_device && !is_on_overlay(fd) ? LIKENESS_OTHER : LIKENESS_UNKNOWN;

	u32 generation = mapped->generation ? generation_of(fd) : 0;

	if (generation)
		return generation == (u32)mapped->generation ? LIKENESS_SAME : LIKENESS_OTHER;
	return same_device ? LIKENESS_SAME : LIKENESS_UNKNOWN;
}

static bool fits_mapping(const struct elf_file *file, const struct first_mapping *mapping)
{
	if (!mapping->executable || !mapping->length || !file->segment_count)
		return true;
	for (size_t i = 0; i < file->segment_count; i++) {
		const struct elf_segment *segment = &file->segments[i];
		bool overlaps =
			segment->offset < add_saturating(mapping->offset, mapping->length) &&
			mapping->offset < add_saturating(segment->offset, segment->file_size);
		/* Old programs have all their segments mapped as code, each from its start. */
		bool is_whole = segment->offset - mapping->offset < LARGEST_PAGE &&
				mapping->length <= segment->memory_size + 2 * LARGEST_PAGE;

		if (segment->type == PT_LOAD && overlaps && ((segment->flags & PF_X) || is_whole))
			return true;
	}
	return false;
}

static struct verdict admit_if_plausible(const struct file_query *query,
					 const struct first_mapping *mapping,
					 const struct elf_file *file, enum trust trust)
{
	const struct recording *recording = query->store->recording;
	enum arch arch = recording ? recording->environment.arch : ARCH_UNKNOWN;

	if (arch && arch_compat(arch) != arch_compat(file->arch))
		return verdict_refuse(UNKNOWN_OTHER_MACHINE, "its architecture is %s, not %s",
				      arch_name(file->arch), arch_name(arch));
	if (query->identity->kind == OBJECT_FILE && file->has_code && !fits_mapping(file, mapping))
		return verdict_refuse(UNKNOWN_FILE_CHANGED, "its segments do not fit the mapping");
	return verdict_admit(trust);
}

static struct verdict weigh_without_id(const struct file_query *query,
				       const struct first_mapping *mapping,
				       const struct candidate *candidate)
{
	const struct elf_file *file = candidate->elf;
	const struct origin *origin = origin_of(query->store);
	enum likeness inode = compare_inodes(query, &file->status, candidate->fd);

	if (query->identity->guest)
		return verdict_refuse(UNKNOWN_OTHER_MACHINE,
				      "a guest mapped it, without a build ID");
	if (inode != LIKENESS_SAME && origin->elsewhere)
		return verdict_refuse(UNKNOWN_OTHER_MACHINE, "no build ID was recorded, and %s",
				      origin->difference);
	if (inode == LIKENESS_OTHER)
		return verdict_refuse(UNKNOWN_FILE_CHANGED, "it is not the inode that was mapped");
	if (origin->ended.tv_sec && is_later(file->status.st_mtim, origin->ended))
		return verdict_refuse(UNKNOWN_FILE_CHANGED, "it was modified after the recording");
	if (inode == LIKENESS_SAME)
		return verdict_admit(origin->ended.tv_sec ? TRUST_PROVEN : TRUST_UNVERIFIED);
	if (candidate->provenance != PROVENANCE_RECORDED_PATH)
		return verdict_refuse(UNKNOWN_FILE_MISSING,
				      "nothing shows that it is the mapped file");
	return admit_if_plausible(query, mapping, file, TRUST_UNVERIFIED);
}

struct verdict evidence_weigh(const struct file_query *query, const struct first_mapping *mapping,
			      const struct candidate *candidate)
{
	const struct elf_file *file = candidate->elf;
	const struct build_id *id = &query->identity->build_id;

	if (id->size) {
		struct verdict verdict = evidence_weigh_id(id, file);

		if (verdict.trust || candidate->provenance != PROVENANCE_USER ||
		    file->build_id.size)
			return verdict;
	}
	if (candidate->provenance == PROVENANCE_USER)
		return admit_if_plausible(query, mapping, file, TRUST_VOUCHED);
	return weigh_without_id(query, mapping, candidate);
}

bool evidence_id_is_of_successor(const struct file_query *query)
{
	const struct object_identity *identity = query->identity;
	AUTO_CLOSE int fd = -1;
	struct build_id id = {};
	struct stat status;
	struct statx times;

	/* A mapping record holds either an ID or an inode, so with both the ID is the table's. */
	if (!identity->build_id.size || !identity->inode)
		return false;
	error_destroy(file_open_regular(identity->path, &fd, &status));
	if (compare_inodes(query, &status, fd) != LIKENESS_OTHER ||
	    statx(fd, "", AT_EMPTY_PATH, STATX_BTIME, &times) || !(times.stx_mask & STATX_BTIME))
		return false;

	const struct origin *origin = origin_of(query->store);
	struct timespec born = { times.stx_btime.tv_sec, times.stx_btime.tv_nsec };

	if (origin->elsewhere || !origin->began.tv_sec || !is_later(born, origin->began) ||
	    is_later(born, origin->ended))
		return false;
	error_destroy(elf_read_build_id(fd, identity->path, &id));
	return build_id_matches(&identity->build_id, &id);
}
