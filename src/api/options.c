#include <limits.h>

#include "api/api.h"
#include "base/guarded_map.h"

#define KNOWN_FLAGS ((PERFSYM_TIME_INDEX << 1) - 1)

const char *perfsym_version(void)
{
	return PERFSYM_VERSION;
}

void perfsym_map_files(void)
{
	guarded_map_allow();
}

/* An older caller's struct is shorter than ours, and a newer one's is fine if the rest is zero. */
static struct error *copy_sized(struct perfsym_options *own, const struct perfsym_options *given)
{
	if (given->size < sizeof(given->size))
		return error_create(ERROR_USAGE, "perfsym_options.size is not set");
	memcpy(own, given, MIN(given->size, sizeof(*own)));

	bool asks_for_more = own->flags & ~(u64)KNOWN_FLAGS;

	for (size_t i = sizeof(*own); i < given->size; i++)
		asks_for_more |= ((const u8 *)given)[i];
	if (asks_for_more)
		return error_create(ERROR_UNSUPPORTED,
				    "an option is set that libperfsym " PERFSYM_VERSION
				    " does not have");
	return NULL;
}

static void forward_warning(void *context, enum log_level level, const char *message)
{
	const struct perfsym_options *given = context;

	if (level <= LOG_WARNING)
		given->warn(given->warn_context, message);
}

struct error *api_options_init(struct api_options *options, const struct perfsym_options *given)
{
	struct perfsym_options *own = &options->given;
	const char **strings[] = { &own->build_id_directory,
				   &own->symfs,
				   &own->kallsyms,
				   &own->vmlinux,
				   &own->debuginfod_urls,
				   &own->itrace,
				   &own->pids,
				   &own->tids,
				   &own->comms,
				   &own->dsos,
				   &own->symbols,
				   &own->cpus,
				   &own->time };

	if (given)
		TRY(copy_sized(own, given));
	for (size_t i = 0; i < ARRAY_SIZE(strings); i++) {
		if (*strings[i] && !**strings[i])
			*strings[i] = NULL;
		if (*strings[i])
			TRY_ALLOC(*strings[i] = arena_string(&options->strings, *strings[i]));
	}
	options->known_shrinkage = shrinkage_latest();
	options->log = (struct log){ own->warn ? forward_warning : NULL, own };
	options->session = (struct session_options){
		.recording = { .log = &options->log, .force = own->flags & PERFSYM_ANY_OWNER },
		.symbols = {
			.log = &options->log,
			.symfs = own->symfs,
			.build_id_directory = own->build_id_directory,
			.debuginfod_urls = own->debuginfod_urls,
			.trust_paths = own->flags & PERFSYM_TRUST_PATHS,
			.kallsyms = own->kallsyms,
			.vmlinux = own->vmlinux,
			.no_demangle = own->flags & PERFSYM_NO_DEMANGLE,
			.parameter_lists = own->flags & PERFSYM_PARAMETER_LISTS,
			.inline_frames = own->flags & PERFSYM_INLINE_FRAMES,
			.source_lines = own->flags & PERFSYM_SOURCE_LINES,
		},
		.filter = { .pids = own->pids, .tids = own->tids, .comms = own->comms,
			    .dsos = own->dsos, .symbols = own->symbols, .cpus = own->cpus,
			    .time = own->time },
		.itrace.letters = own->itrace,
		.jobs = MIN(own->jobs, UINT_MAX),
	};
	return NULL;
}

void api_options_deinit(struct api_options *options)
{
	arena_deinit(&options->strings);
}
