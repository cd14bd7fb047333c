/*
 * Why something failed or fell short, where the user could do better by other options.
 *
 * The layers below the views also serve libperfsym, whose callers have no command line, so their
 * messages name no option and no command of ours. They state what happened, and attach a reason
 * with error_because() or log_because(). cli/advice/reasons.c has the advice that follows from
 * each.
 */
#pragma once

enum reason {
	REASON_NONE,
	/* Something that perf may well have. Nothing has been done yet, so perf can take over. */
	REASON_NOT_IMPLEMENTED,

	/* Reading */
	REASON_FOREIGN_OWNER,
	REASON_NO_STACK_COPIES,
	REASON_NO_TIME,
	REASON_KCORE_LEFT_BEHIND,
	REASON_TRACE_WITHOUT_THREADS,
	REASON_NO_CPUS_RECORDED,
	REASON_SEARCH_FAILED,
	REASON_OTHER_CLOCK,
	REASON_NO_TRACE_DECODER,
	REASON_TRACE_GAPS,
	REASON_SOURCE_NEWER,
	REASON_NO_KERNEL_CODE,
	REASON_RECORDS_LOST,

	/* Recording */
	REASON_NO_SUCH_EVENT,
	REASON_RINGS_TOO_LARGE,
	REASON_CANNOT_UNWIND_LIVE,
	REASON_NEEDS_OTHER_TARGET,
	REASON_FILE_NOT_SAVED,
	REASON_CACHE_GREW,

	/* Writing */
	REASON_OUTPUT_EXISTS,
	REASON_TOO_LARGE_FOR_PIPE,

	REASON_COUNT,
};
