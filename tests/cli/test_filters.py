"""The options that select samples."""
import json

import pytest

from support.kernel import TEXT, KernelRecording, kallsyms, save
from support.programs import compile_program


def recording():
    """Its samples have the periods 1 to 5, and come at those seconds."""
    rec = KernelRecording(fields="ip tid time cpu period")
    rec.comm(7, "app", time=0)
    rec.comm(7, "pool", tid=8, time=0)
    rec.comm(9, "sh", time=0)
    rec.mmap(7, 0x1000, 0x1000, "/no/app", time=0)
    for number, (pid, tid, ip) in enumerate([(7, 7, 0x1010), (7, 8, TEXT + 0x100), (9, 9, 0x1010),
                                             (9, 9, TEXT + 0x200), (7, 7, TEXT + 0x310)], 1):
        rec.sample(pid, ip, tid=tid, time=number * 10**9, cpu=number, period=number,
                   mode="kernel" if ip >= TEXT else "user")
    return rec


@pytest.mark.parametrize("options, expected", [
    (["--pid", "7"], "125"),
    (["--tid", "8,9"], "234"),
    (["--comms", "pool,sh"], "234"),
    (["--comms", "file://names"], "15"),
    (["--cpu", "1,3-4"], "134"),
    (["--dsos", "app"], "1"),
    (["--dsos", "/no/app,[kernel.kallsyms]"], "1245"),
    (["--symbols", "schedule,read_zero", "--pid", "9"], "4"),
    (["--symbols", "pair<int,int>::swap,schedule"], "25"),
    (["--symbols", "0x1000", "--addr-range", "17"], "13"),
    (["--time", "2,3.5"], "23"),
    (["--time", ",1.5 4,"], "145"),
    (["--time", "1,", "--reltime"], "2345"),
    (["--time", "50%/2"], "345"),
    (["--time", "0%-25%,75%-100%"], "145"),
])
def test_selection(lab, options, expected):
    save(lab.dir / "names", "\ufeffapp\r\n\r\n")
    symbols = kallsyms(core=[(0, "T", "_text"), (0x100, "T", "schedule"), (0x200, "t", "read_zero"),
                             (0x300, "t", "pair<int,int>::swap"), (0x1000, "T", "_etext")])
    assert lab.script(recording(), "-F", "period", "--kallsyms",
                      save(lab.dir / "kallsyms", symbols), *options) == list(expected)


def test_percentages_of_a_pipe(lab):
    done = lab.perfsym("script", "-i", "-", "-F", "period", "--time", "50%",
                       input=recording().as_pipe())
    assert done.stdout.split() == ["1", "2"]


@pytest.mark.parametrize("option, value", [
    ("--pid", "x"), ("--cpu", "3-1"), ("--tid", "1-"), ("--time", "3,2"), ("--time", "5"),
    ("--time", "60%/2"), ("--time", "1.0000000001,"), ("--time", "")])
def test_bad_arguments(lab, option, value):
    recording().write(lab.dir / "perf.data")
    done = lab.perfsym("script", option, value, check=False)
    assert done.returncode == 129 and f"'{value}'" in done.stderr


def test_cpus_that_were_not_recorded(lab):
    KernelRecording().hit(TEXT).write(lab.dir / "perf.data")
    done = lab.perfsym("script", "-C", "0", check=False)
    assert done.returncode == 255 and "does not contain CPU events" in done.stderr


COMMANDS = ["script", "report --stdio", "doctor", "flamegraph", "export --format folded"]


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("options, message", [
    ("--time 7,8", "--time 7,8 matches none of the 5 samples\n"),
    ("-c nobody", "--comms nobody matches none of the 5 samples\n"),
    ("-S nothing", "--symbols nothing matches none of the 5 samples\n"),
    ("--pid 9 -c app", "--comms app matches none of the 5 samples, together with the other"),
])
def test_a_filter_that_matches_nothing_says_so(lab, command, options, message):
    said = lab.perfsym(*command.split(), *options.split(), "-i", "-", "--jobs=2",
                       input=recording().as_pipe(), env={"PERFSYM_BATCH_ITEMS": "2"}).stderr
    assert message in said and "has no samples" not in said
    assert "app (2), sh (2), pool (1), at times from 1.000000000 to 5.000000000" in said


def test_a_filter_that_matches_says_nothing(lab):
    done = lab.perfsym("script", "-c", "pool", "-F", "period", input=recording().as_pipe())
    assert done.stdout.split() == ["2"] and "matches" not in done.stderr


def test_an_inlined_function_is_selected(lab):
    program = compile_program(lab, "app", r"""
        static inline __attribute__((always_inline)) void parse(void)
        { __asm__ volatile(".globl inside\ninside: nop"); }
        int main(void) { parse(); __asm__ volatile(".globl outside\noutside: nop"); }""", "-O1 -g")
    rec = program.recording([program.symbols()[name].start for name in ("inside", "outside")])
    assert len(lab.script(rec, "-F", "tid", "-S", "parse")) == 1
    assert len(lab.script(rec, "-F", "tid")) == 2
    rows = lab.perfsym("report", "-q", "-S", "parse", "-g", "none", "-s", "dso,sym").stdout
    assert "[.] parse (inlined)" in rows and "100.00%" not in rows
    converted = json.loads(lab.perfsym("data", "convert", "--to-json", "-", "-S", "parse").stdout)
    assert [sample["callchain"][0]["symbol"] for sample in converted["samples"]] == ["main"]
    assert json.loads(lab.perfsym("doctor", "--json", "-S", "parse").stdout)["samples"] == 1
