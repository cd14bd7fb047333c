/* perf.data: the reader, the machine, samples, and the commands that show or rewrite them. */
#include "fuzz.h"

#define FILES " --symfs demo/symfs --kallsyms demo/kallsyms"

static const char *const lines[] = {
	"script --header -I -D" FILES,
	"script --show-task-events --show-mmap-events --show-switch-events --show-namespace-events"
	" --show-cgroup-events --show-lost-events --show-bpf-events --show-text-poke-events"
	" -F +misc,+flags,+insn,+brstack,+brstacksym,+brstackoff" FILES,
	"script -F +addr,+data_src,+weight,+uregs,+iregs,+srcline,+cgroup --deltatime" FILES,
	"report --stdio" FILES,
	"export --format firefox" FILES,
	"doctor" FILES,
	"inject -b -o -" FILES,
	"report --stats",
	"annotate --stdio -l" FILES,
	"annotate --json --group" FILES,
	"script -F +disasm,+srccode,+brstackdisasm" FILES,
	"export --format firefox --clock wall --hide-interpreter --merge-tiers" FILES,
	"inject -s -o -" FILES,
	"flamegraph -o -" FILES,
	"report --stdio -b" FILES,
	"report --stdio --branch-history" FILES,
	"report --stdio --mem-mode" FILES,
};

void fuzz(struct bytes input)
{
	fuzz_command(input, lines, ARRAY_SIZE(lines));
}
