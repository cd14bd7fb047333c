#include "store/unknown.h"

static const struct unknown_text texts[UNKNOWN_REASON_COUNT] = {
	[UNKNOWN_NONE] = { "named", "the frame has a name" },
	[UNKNOWN_UNMAPPED] = { "unmapped", "no recorded mapping holds the address" },
	[UNKNOWN_NOT_CODE] = { "not-code", "the address is in memory that holds no code" },
	[UNKNOWN_FILE_MISSING] = { "file-missing", "the file was not found" },
	[UNKNOWN_FILE_UNREADABLE] = { "file-unreadable", "the file cannot be read as ELF" },
	[UNKNOWN_BUILD_ID_MISMATCH] = { "build-id-mismatch", "the file here is another build" },
	[UNKNOWN_FILE_CHANGED] = { "file-changed", "the file has changed since the recording" },
	[UNKNOWN_FILE_AMBIGUOUS] = { "file-ambiguous",
				     "the file is ambiguous: several differ under its build ID" },
	[UNKNOWN_FILE_UNIDENTIFIED] = { "file-unidentified",
					"no build ID was recorded, and nothing ties the file here to it" },
	[UNKNOWN_OTHER_MACHINE] = { "other-machine",
				    "it was recorded on another machine, without a build ID" },
	[UNKNOWN_STRIPPED] = { "stripped", "the file is stripped" },
	[UNKNOWN_NO_SYMBOL] = { "no-symbol", "no symbol covers the address" },
	[UNKNOWN_KERNEL_RESTRICTED] = { "kernel-restricted", "the kernel hides its addresses" },
	[UNKNOWN_OTHER_BOOT] = { "other-boot", "the symbols at hand are from another boot" },
	[UNKNOWN_NO_KERNEL_SYMBOLS] = { "no-kernel-symbols",
					"the symbols of the recorded kernel were not found" },
	[UNKNOWN_NO_JIT_MAP] = { "no-jit-map", "generated code that no perf map or jitdump names" },
	[UNKNOWN_JIT_MAP_UNTRUSTED] = { "jit-map-untrusted",
					"the perf map is older than the process, or another user's" },
	[UNKNOWN_JIT_DUMP_DAMAGED] = { "jitdump-damaged", "the process's jitdump is damaged" },
};

const struct unknown_text *unknown_describe(enum unknown_reason reason)
{
	return &texts[reason];
}
