#include "cli/advice/advice.h"

static const char *const advice[REASON_COUNT] = {
	[REASON_FOREIGN_OWNER] = "use -f to override",
	[REASON_NO_STACK_COPIES] = "record with --call-graph dwarf",
	[REASON_NO_TIME] = "record with --wall",
	[REASON_KCORE_LEFT_BEHIND] = "read the output with --kallsyms and the kallsyms file there",
	[REASON_TRACE_WITHOUT_THREADS] = "it needs --per-thread",
	[REASON_NO_CPUS_RECORDED] = "leave out -C, or record with --sample-cpu",
	[REASON_SEARCH_FAILED] = "-v shows the places that were tried",
	[REASON_OTHER_CLOCK] = "record with -k mono",
	[REASON_NO_TRACE_DECODER] = "--no-itrace shows the other samples",
	[REASON_TRACE_GAPS] = "`script --itrace=e` lists them",
	[REASON_NO_KERNEL_CODE] = "pass its --vmlinux, set DEBUGINFOD_URLS, or record with --kcore",
	[REASON_RECORDS_LOST] = "record with a larger -m or a lower -F",
	[REASON_SOURCE_NEWER] = "--trust-paths shows it all the same",

	[REASON_NO_SUCH_EVENT] = "see `perfsym list`",
	[REASON_NEEDS_OTHER_TARGET] = "--per-thread needs -p, -t or -a, and the others -a or -C",
	[REASON_CANNOT_UNWIND_LIVE] = "-g and --call-graph dwarf work there",
	[REASON_RINGS_TOO_LARGE] = "a lower -m takes less",
	[REASON_FILE_NOT_SAVED] = "`perfsym buildid-cache -a FILE` adds a copy",
	[REASON_CACHE_GREW] =
		"-N adds nothing, and `perfsym buildid-cache --prune-to SIZE` makes room",

	[REASON_OUTPUT_EXISTS] = "-f overwrites it",
	[REASON_TOO_LARGE_FOR_PIPE] = "-o FILE keeps it",
};

const char *advice_for_reason(enum reason reason)
{
	return advice[reason];
}

const char *advice_for_unnamed(enum unknown_reason reason)
{
	switch (reason) {
	case UNKNOWN_UNMAPPED:
		return "if some code lacks frame pointers, record with --call-graph dwarf";
	case UNKNOWN_FILE_MISSING:
	case UNKNOWN_BUILD_ID_MISMATCH:
		return "add the recorded build with `perfsym buildid-cache --add FILE`, or use --symfs or DEBUGINFOD_URLS";
	case UNKNOWN_FILE_UNREADABLE:
		return "run `perfsym doctor` to see why";
	case UNKNOWN_FILE_CHANGED:
	case UNKNOWN_FILE_AMBIGUOUS:
	case UNKNOWN_FILE_UNIDENTIFIED:
		return "put the recorded build under --symfs, or pass --trust-paths";
	case UNKNOWN_OTHER_MACHINE:
		return "put that machine's files under --symfs, or pass --trust-paths";
	case UNKNOWN_STRIPPED:
		return "install its debug symbols, or set DEBUGINFOD_URLS";
	case UNKNOWN_KERNEL_RESTRICTED:
		return "run as root, or lower kernel.kptr_restrict and kernel.perf_event_paranoid";
	case UNKNOWN_OTHER_BOOT:
		return "pass that boot's --kallsyms, or the modules under --symfs";
	case UNKNOWN_NO_KERNEL_SYMBOLS:
		return "pass its --kallsyms or its --vmlinux";
	case UNKNOWN_NO_JIT_MAP:
		return "`perfsym doctor` shows how to have the runtime write one";
	case UNKNOWN_JIT_MAP_UNTRUSTED:
		return "pass --trust-paths if it is the right one";
	default:
		return NULL;
	}
}

const char *advice_for_stack_end(enum stack_end end)
{
	switch (end) {
	case STACK_COPY_EXHAUSTED:
		return "record with a larger --call-graph dwarf,SIZE";
	case STACK_NO_FILE:
		return "add the recorded build with `perfsym buildid-cache --add FILE`, or use --symfs";
	case STACK_NO_RULE:
		return "build with -fasynchronous-unwind-tables, or with -fno-omit-frame-pointer";
	case STACK_TOO_DEEP:
		return "raise --max-stack";
	default:
		return NULL;
	}
}
