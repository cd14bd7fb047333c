#include "store/rivals.h"

#include "base/file_status.h"
#include "store/fingerprint.h"

static int compare_rivals(const struct rival *a, const struct rival *b)
{
	return COMPARE(a->tie == TIE_CERTAIN, b->tie == TIE_CERTAIN)	     ?:
		       COMPARE(a->tie != TIE_NO_CODE, b->tie != TIE_NO_CODE) ?:
		       COMPARE(a->fit, b->fit)				     ?:
		       COMPARE(a->tie, b->tie);
}

/* The cache's copy of the very file has nothing to add, and is not worth a comparison. */
static bool is_plain_copy(const struct rival *best, const struct elf_file *file)
{
	return best->tie == TIE_CERTAIN && has_size_and_time(&best->file->status, &file->status);
}

static void keep_copy(const struct file_query *query, struct elf_file *file,
		      struct found_binary *found)
{
	if (vector_push(&found->copies, file))
		return;
	store_note_out_of_memory(query->store);
	elf_file_close(file);
}

/* Takes the loser's file. True if it leaves the choice open. */
static bool settle(const struct file_query *query, const struct rival *best, struct rival *loser,
		   struct found_binary *found)
{
	CLEANUP(elf_file_cleanup) struct elf_file *file = TAKE(loser->file);

	if (is_plain_copy(best, file))
		return false;

	bool agrees = files_agree(best->file, file);
	bool is_tied = compare_rivals(best, loser) == 0;

	if (agrees && files_map_alike(best->file, file)) {
		keep_copy(query, TAKE(file), found);
		return false;
	}
	found->has_lookalike |= !agrees;
	query_note_attempt(query, file->path,
			   is_tied ? "another file with its build ID fits the recording as well" :
				     "another file with its build ID fits the recording better");
	if (best->tie < TIE_LIKELY && best->fit == loser->fit)
		found->trust = TRUST_UNVERIFIED;
	if (agrees)
		keep_copy(query, TAKE(file), found);
	return is_tied;
}

void rivals_choose(const struct file_query *query, rivals *all, struct found_binary *found)
{
	struct rival *best = all->items;
	bool is_open = false;

	vector_for_each(rival, all)
		best = compare_rivals(rival, best) > 0 ? rival : best;
	found->trust = best->trust;
	found->member_offset = best->member_offset;
	vector_for_each(rival, all) {
		if (rival != best)
			is_open |= settle(query, best, rival, found);
	}
	found->file = best->file;
	if (!is_open)
		return;
	found_binary_deinit(found);
	*found = (struct found_binary){ .refusal = UNKNOWN_FILE_AMBIGUOUS,
					.id = query->identity->build_id,
					.has_lookalike = true };
}

void rivals_admit_for_names(const struct file_query *query, struct elf_file *file,
			    struct found_binary *found)
{
	if (found->file && found->file->has_code && files_agree(found->file, file)) {
		query_note_attempt(query, file->path, NULL);
		keep_copy(query, file, found);
		return;
	}
	found->has_lookalike = true;
	elf_file_close(file);
}
