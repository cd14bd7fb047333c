/* Recordings with hardware traces: their metadata, and SPE, BTS, Intel PT and CoreSight packets. */
#include "fuzz.h"

#define X86 " --symfs x86_64 -k x86_64/vmlinux"
#define ARM64 " --symfs aarch64 -k aarch64/vmlinux"

static const char *const lines[] = {
	"script --itrace=be -F +flags,+callindent" X86,	  "script --itrace=i3ig4l4e" X86,
	"script --itrace=be -F +flags,+callindent" ARM64, "script --itrace=i3ig4l4e" ARM64,
	"script -F +addr,+data_src,+weight" ARM64,
};

void fuzz(struct bytes input)
{
	fuzz_command(input, lines, ARRAY_SIZE(lines));
}
