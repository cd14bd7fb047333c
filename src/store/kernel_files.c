#include "store/kernel_files.h"

#include "store/damage.h"
#include "store/evidence.h"

static struct kernel_search *kernel_search_of(struct search *search)
{
	return container_of(search, struct kernel_search, search);
}

static struct verdict weigh_without_id(const struct file_query *query,
				       const struct candidate *candidate)
{
	bool has_recorded_path = candidate->provenance == PROVENANCE_RECORDED_PATH;

	if (candidate->provenance == PROVENANCE_USER ||
	    (has_recorded_path && query->store->options.trust_paths))
		return verdict_admit(TRUST_VOUCHED);

	const struct origin *origin = origin_of(query->store);

	if (!has_recorded_path || query->identity->guest)
		return verdict_refuse(query->identity->guest ? UNKNOWN_OTHER_MACHINE :
							       origin_reason(origin),
				      "no build ID was recorded");
	if (origin->elsewhere)
		return verdict_refuse(origin_reason(origin), "%s", origin->difference);
	if (origin->ended.tv_sec && is_later(candidate->status.st_mtim, origin->ended))
		return verdict_refuse(UNKNOWN_FILE_CHANGED, "it is newer than the recording");
	return verdict_admit(TRUST_UNVERIFIED);
}

static struct verdict weigh_identity(const struct kernel_search *own,
				     const struct candidate *candidate)
{
	const struct recording *recording = own->search.query.store->recording;
	enum arch arch = recording ? recording->environment.arch : ARCH_UNKNOWN;
	const struct elf_file *file = candidate->elf;

	if (arch && file->arch && arch_compat(arch) != arch_compat(file->arch))
		return verdict_refuse(UNKNOWN_BUILD_ID_MISMATCH, "it is for another architecture");
	if (!own->build_id.size)
		return weigh_without_id(&own->search.query, candidate);
	if (build_id_matches(&own->build_id, &file->build_id))
		return verdict_admit(TRUST_PROVEN);
	if (file->build_id.size)
		return verdict_refuse(UNKNOWN_BUILD_ID_MISMATCH,
				      "its build ID is not the recorded one");
	if (candidate->provenance != PROVENANCE_USER)
		return verdict_refuse(UNKNOWN_BUILD_ID_MISMATCH, "it has no build ID");
	return verdict_admit(TRUST_VOUCHED);
}

static bool adds_symbols(const struct kernel_files *files, const struct elf_file *file)
{
	return !files->symbols && elf_file_section_of_type(file, SHT_SYMTAB);
}

static bool adds_code(const struct kernel_files *files, const struct elf_file *file)
{
	return !files->code && elf_file_has_section(file, ".text");
}

static struct verdict weigh(struct search *search, struct candidate *candidate)
{
	const struct kernel_search *own = kernel_search_of(search);
	const struct elf_file *file = candidate->elf;
	bool is_module = search->query.identity->kind == OBJECT_MODULE;
	struct verdict verdict = weigh_identity(own, candidate);

	if (verdict.trust == TRUST_REFUSED)
		return verdict;
	if (cached_damage(candidate))
		return verdict_refuse(UNKNOWN_FILE_UNREADABLE, "%s", cached_damage(candidate));
	if (is_module && file->type != ET_REL)
		return verdict_refuse(UNKNOWN_FILE_UNREADABLE, "it is not a module");
	if (!is_module && file->type != ET_EXEC && file->type != ET_DYN)
		return verdict_refuse(UNKNOWN_FILE_UNREADABLE, "it is not a linked kernel");
	if (!adds_symbols(own->files, file) && !adds_code(own->files, file))
		return verdict_refuse(UNKNOWN_STRIPPED, "it adds neither symbols nor code");
	return verdict;
}

static bool keep(struct search *search, struct candidate *candidate)
{
	struct kernel_files *files = kernel_search_of(search)->files;
	struct elf_file *file = TAKE(candidate->elf);

	if (adds_symbols(files, file))
		files->symbols = file;
	if (adds_code(files, file))
		files->code = file;
	return files->symbols && files->code;
}

struct kernel_search kernel_search_begin(struct file_query query, struct build_id build_id,
					 struct kernel_files *files)
{
	static const struct judge judge = { candidate_open_elf, weigh, keep };

	return (struct kernel_search){
		.search = { query, &judge, .done = files->symbols && files->code,
			    .refusal = files->reason },
		.build_id = build_id,
		.files = files,
	};
}

void kernel_search_end(struct kernel_search *search)
{
	search->files->reason = search->search.refusal;
}

void kernel_files_deinit(struct kernel_files *files)
{
	if (files->code != files->symbols)
		elf_file_close(files->code);
	elf_file_close(files->symbols);
	files->symbols = files->code = NULL;
}
