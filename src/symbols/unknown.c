#include "symbols/unknown.h"

#include <stddef.h>

static const char add_the_build[] =
	"add the recorded build with `perfsym buildid-cache --add FILE`, or use --symfs or DEBUGINFOD_URLS";
static const char add_debug_symbols[] = "install its debug symbols, or set DEBUGINFOD_URLS";

static const struct unknown_text texts[UNKNOWN_REASON_COUNT] = {
	[UNKNOWN_NONE] = { "named", "the frame has a name", NULL },
	[UNKNOWN_UNMAPPED] = { "unmapped", "no recorded mapping holds the address",
			       "build with -fno-omit-frame-pointer, or record with --call-graph dwarf" },
	[UNKNOWN_NOT_CODE] = { "not-code", "the address is in memory that holds no code", NULL },
	[UNKNOWN_FILE_MISSING] = { "file-missing", "the file was not found", add_the_build },
	[UNKNOWN_FILE_UNREADABLE] = { "file-unreadable", "the file cannot be read as ELF",
				      "run `perfsym doctor` to see why" },
	[UNKNOWN_BUILD_ID_MISMATCH] = { "build-id-mismatch", "the file here is another build",
					add_the_build },
	[UNKNOWN_FILE_CHANGED] = { "file-changed", "the file has changed since the recording",
				   "put the recorded build under --symfs, or pass --trust-paths" },
	[UNKNOWN_OTHER_MACHINE] = { "other-machine",
				    "it was recorded on another machine, without a build ID",
				    "put that machine's files under --symfs, or pass --trust-paths" },
	[UNKNOWN_STRIPPED] = { "stripped", "the file is stripped", add_debug_symbols },
	[UNKNOWN_NO_SYMBOL] = { "no-symbol", "no symbol covers the address", NULL },
	[UNKNOWN_KERNEL_RESTRICTED] = { "kernel-restricted", "the kernel hides its addresses",
					"run as root, or lower kernel.kptr_restrict and kernel.perf_event_paranoid" },
	[UNKNOWN_OTHER_BOOT] = { "other-boot", "the symbols at hand are from another boot",
				 "pass that boot's --kallsyms, or the modules under --symfs" },
	[UNKNOWN_NO_KERNEL_SYMBOLS] = { "no-kernel-symbols",
					"the symbols of the recorded kernel were not found",
					"pass its --kallsyms or its --vmlinux" },
	[UNKNOWN_NO_JIT_MAP] = { "no-jit-map", "generated code that no perf map or jitdump names",
				 "have the runtime write one: node --perf-basic-prof, java -XX:+DumpPerfMapAtExit" },
	[UNKNOWN_JIT_MAP_UNTRUSTED] = { "jit-map-untrusted",
					"the perf map is older than the process, or another user's",
					"pass --trust-paths if it is the right one" },
};

const struct unknown_text *unknown_describe(enum unknown_reason reason)
{
	return &texts[reason];
}
