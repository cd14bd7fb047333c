#include "store/kernel_paths.h"

#include <fts.h>
#include <sys/utsname.h>

#include "formats/kernel/module_list.h"
#include "store/cache/cache.h"
#include "store/download.h"
#include "store/origin.h"

/* A killed recording names no release, but may be seen to be of the running kernel. */
static const char *recorded_release(const struct file_query *query, struct utsname *host)
{
	const struct recording *recording = query->store->recording;

	if (query->identity->guest || !recording)
		return NULL;
	if (recording->environment.os_release)
		return recording->environment.os_release;
	if (origin_of(query->store)->kernel == LIKENESS_SAME && uname(host) == 0)
		return host->release;
	return NULL;
}

static void try_vmlinux_under(struct search *search, const char *root, enum provenance provenance)
{
	static const struct {
		const char *before, *after;
	} by_release[] = {
		{ "/usr/lib/debug/boot/vmlinux-", "" },
		{ "/usr/lib/debug/boot/vmlinux-", ".debug" },
		{ "/usr/lib/debug/lib/modules/", "/vmlinux" },
		{ "/lib/modules/", "/build/vmlinux" },
		{ "/lib/modules/", "/vmlinux" },
		{ "/boot/vmlinux-", "" },
	};
	struct utsname host;
	const char *release = recorded_release(&search->query, &host);

	for (size_t i = 0; release && i < ARRAY_SIZE(by_release); i++)
		search_path(search, provenance, "%s%s%s%s", root, by_release[i].before, release,
			    by_release[i].after);
	search_path(search, provenance, "%s/boot/vmlinux", root);
}

/* Unlike a program's, these count on this machine even with a symfs. */
static void try_debug_files(struct kernel_search *own)
{
	struct search *search = &own->search;
	const char *symfs = search->query.store->options.symfs;
	const char *const roots[] = { symfs, "" };
	char id[BUILD_ID_TEXT_SIZE];

	if (!own->build_id.size)
		return;
	build_id_format(&own->build_id, id);
	search_cache(search, &own->build_id, CACHE_DEBUG);
	for (size_t i = symfs ? 0 : 1; i < ARRAY_SIZE(roots); i++)
		search_path(search, PROVENANCE_GUESS,
			    "%s" DEBUG_DIRECTORY "/.build-id/%.2s/%s.debug", roots[i], id, id + 2);
}

static void try_listed_vmlinux(struct search *search, const char *root, const char *path)
{
	if (path && path[0] == '/')
		search_path(search, PROVENANCE_GUESS, "%s%s", root, path);
}

void kernel_find_given(struct file_query query, struct build_id build_id, const char *path,
		       struct kernel_files *files)
{
	CLEANUP(kernel_search_end)
	struct kernel_search own = kernel_search_begin(query, build_id, files);

	search_path(&own.search, PROVENANCE_USER, "%s", path);
}

void kernel_find_vmlinux(struct file_query query, struct build_id build_id, const char *listed_path,
			 struct kernel_files *files)
{
	CLEANUP(kernel_search_end)
	struct kernel_search own = kernel_search_begin(query, build_id, files);
	struct search *search = &own.search;
	const char *symfs = query.store->options.symfs;

	if (symfs && !query.identity->guest) {
		try_vmlinux_under(search, symfs, PROVENANCE_USER);
		search_path(search, PROVENANCE_USER, "%s/vmlinux", symfs);
		try_listed_vmlinux(search, symfs, listed_path);
	}
	if (!build_id.size)
		return;
	try_vmlinux_under(search, "", PROVENANCE_GUESS);
	try_listed_vmlinux(search, "", listed_path);
	try_debug_files(&own);
	search_cache(search, &build_id, CACHE_ELF);
	search_path(search, PROVENANCE_GUESS, "vmlinux");
}

/* The file may have been compressed or expanded since the recording. */
static void try_module_forms(struct search *search, enum provenance provenance, const char *root,
			     const char *path)
{
	static const char *const extensions[] = { ".ko", ".ko.xz", ".ko.zst", ".ko.gz" };
	const char *extension = strstr(base_name(path), ".ko");

	search_path(search, provenance, "%s%s", root, path);
	for (size_t i = 0; extension && i < ARRAY_SIZE(extensions); i++) {
		if (strcmp(extension, extensions[i]) != 0)
			search_path(search, provenance, "%s%.*s%s", root, (int)(extension - path),
				    path, extensions[i]);
	}
}

static void try_module_debug_file(struct search *search, enum provenance provenance,
				  const char *root, const char *path)
{
	const char *extension = strstr(base_name(path), ".ko");

	if (!extension)
		return;
	search_path(search, provenance, "%s" DEBUG_DIRECTORY "%.*s.ko", root,
		    (int)(extension - path), path);
	search_path(search, provenance, "%s" DEBUG_DIRECTORY "%.*s.ko.debug", root,
		    (int)(extension - path), path);
}

static int compare_entries(const FTSENT **a, const FTSENT **b)
{
	return strcmp((*a)->fts_name, (*b)->fts_name);
}

static bool is_module_file(const char *file, const char *name)
{
	CLEANUP(buffer_deinit) struct buffer own = {};

	if (!strstr(file, ".ko"))
		return false;
	module_name_from_path(file, &own);
	return strcmp(buffer_terminate(&own), name) == 0;
}

/* For a module whose path was not recorded. modules.dep would be quicker, but a symfs has none. */
static void try_module_tree(struct search *search, enum provenance provenance, const char *root,
			    const char *name)
{
	CLEANUP(buffer_deinit) struct buffer top = {};
	struct utsname host;
	const char *release = recorded_release(&search->query, &host);

	if (!release || strchr(release, '/') || release[0] == '.')
		return;
	buffer_printf(&top, "%s/lib/modules/%s", root, release);

	char *const tops[] = { (char *)buffer_terminate(&top), NULL };
	FTS *walk = top.failed ?
			    NULL :
			    fts_open(tops, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_NOSTAT,
				     compare_entries);

	if (!walk)
		return;
	for (FTSENT *entry; (entry = fts_read(walk));) {
		if (entry->fts_info != FTS_D && entry->fts_info != FTS_DP &&
		    is_module_file(entry->fts_name, name))
			search_path(search, provenance, "%s", entry->fts_path);
	}
	fts_close(walk);
}

static void try_module_under(struct kernel_search *own, enum provenance provenance,
			     const char *root, const char *name)
{
	const char *path = own->search.query.identity->path;

	if (path[0] == '/')
		try_module_forms(&own->search, provenance, root, path);
	else if (!own->files->symbols)
		try_module_tree(&own->search, provenance, root, name);
}

void kernel_find_module(struct file_query query, struct build_id build_id, const char *name,
			struct kernel_files *files)
{
	CLEANUP(kernel_search_end)
	struct kernel_search own = kernel_search_begin(query, build_id, files);
	struct search *search = &own.search;
	const char *symfs = query.identity->guest ? NULL : query.store->options.symfs;
	const char *path = query.identity->path;

	if (symfs)
		try_module_debug_file(search, PROVENANCE_USER, symfs, path);
	if (build_id.size)
		try_module_debug_file(search, PROVENANCE_GUESS, "", path);
	try_debug_files(&own);
	if (symfs && query.store->options.symfs_flat) {
		CLEANUP(buffer_deinit) struct buffer file = {};

		buffer_printf(&file, "/%s%s", path[0] == '/' ? base_name(path) : name,
			      path[0] == '/' ? "" : ".ko");
		try_module_forms(search, PROVENANCE_USER, symfs, buffer_terminate(&file));
	} else if (symfs) {
		try_module_under(&own, PROVENANCE_USER, symfs, name);
	}
	search_cache(search, &build_id, CACHE_ELF);
	if (!symfs || build_id.size)
		try_module_under(&own, PROVENANCE_RECORDED_PATH, "", name);
}

void kernel_download(struct file_query query, struct build_id build_id, struct kernel_files *files)
{
	CLEANUP(kernel_search_end)
	struct kernel_search own = kernel_search_begin(query, build_id, files);

	search_download(&own.search, &build_id, DOWNLOAD_DEBUGINFO);
}
