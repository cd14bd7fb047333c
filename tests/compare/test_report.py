"""Holds `report --stdio` against the newest perf.

Recordings are made on the spot, which takes the right to profile the kernel. Outputs must be equal
byte for byte where perf's order of ties follows from the samples. Where it follows from the shape
of perf's trees or its heap, each row must be equal, with the same lines in its call graph.
"""
import re

import pytest

from support.peers import newest_perf
from support.perfdata import Event, Recording

WORKLOAD = r"""
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
static volatile unsigned long sink;
static inline __attribute__((always_inline)) void step(unsigned long i) { sink += i * i; }
#define SPIN(name, turns) \
    void name(void) { for (unsigned long i = 0; i < turns; i++) step(i); }
SPIN(small, 20000)
SPIN(medium, 90000)
SPIN(large, 400000)
void odd(int depth);
void even(int depth) { medium(); if (depth) odd(depth - 1); sink++; }
void odd(int depth) { small(); if (depth % 3) even(depth - 1); else large(); sink++; }
void touch(void) { char *block = malloc(1 << 18); memset(block, 1, 1 << 17); sink += *block; }
void *work(void *unused) {
    for (int i = 0; i < 150; i++) { even(i % 9); touch(); large(); }
    return unused;
}
int main(int argc, char **argv) {
    pthread_t thread;
    if (argc == 1) return !!work(0);
    if (!fork()) return !!work(0);
    pthread_create(&thread, 0, work, 0);
    work(0);
    pthread_join(thread, 0);
    wait(0);
}
"""

TABLES = [
    "", "-n --show-total-period", "-q", "-t ,", "-t : -n -s dso,comm", "--percent-limit 2",
    "-s sym", "-s symbol", "-s dso", "-s pid,cpu", "-s tgid -w 8,20", "-s +cpu",
    "-s sym,symbol_size",
    "-F overhead,sample,sym", "-F sym,period", "-F +period", "-F overhead_children,overhead,dso",
    "--show-cpu-utilization", "-w 9,9,5,12", "--dsos workload", "--dsos workload,libc.so.6 -n",
    "-S large", "-S small,large --percentage relative", "-c workload", "--time 10%-60%", "-C 0,1",
    "-U", "--header", "-H", "-H -n -s {comm,dso},sym --percent-limit 3", "-H -F overhead,comm,dso",
    "-H -t ,", "-H -s pid,sym", "--symbol-filter m", "-s srcline -d workload",
    "-s srcfile,sym -d workload",
]
FLAT = [f"--no-children -g none {options}" for options in TABLES]
GRAPHS = [
    "", "-n", "-g", "-g none", "-g callee", "--no-children", "--no-children -G", "-g fractal",
    "-g fractal,5,callee", "-g fractal,3,count", "--no-children -g fractal,1,period", "-g flat",
    "-g flat,2,2,callee", "-g folded", "--no-children -g folded,0.2,count", "-g graph,2,1",
    "-s sym", "-s dso", "-s comm", "-s sym -g callee", "-F overhead,sym", "--percent-limit 4",
    "-q -t ,", "-g callee --max-stack 3", "-U",
]

# The options of `record`, the workload's arguments, and the options of `report`.
MODES = {
    "flat": ("-e cpu-clock -F 3000 --sample-cpu", "", TABLES),
    "chains": ("-e cpu-clock -F 3000 -g --sample-cpu", "", FLAT + GRAPHS),
    "threads": ("-e cpu-clock -F 3000 -g --sample-cpu", "many", FLAT + GRAPHS),
    "dwarf": ("-e cpu-clock:u -F 1000 --call-graph dwarf", "",
              ["", "--no-children", "-g fractal"]),
    "events": ("-e cpu-clock/period=300000/,page-faults/period=5/,major-faults", "",
               ["", "-n", "--group", "--group -n -t ,", "--group -H", "--no-skip-empty",
                "--group --no-skip-empty -n"]),
    "group": ("-e {cpu-clock/period=300000/,page-faults/period=5/} -g", "",
              ["", "--no-children -n", "--no-group", "--no-children --group-sort-idx 1"]),
    "counters": ("-e {cpu-clock,page-faults}:S -c 200000", "", ["", "-n --show-total-period"]),
    "tracepoints": ("-e syscalls:sys_enter_mmap,syscalls:sys_enter_brk", "",
                    ["", "-s comm,trace", "-s sym"]),
}


def without_known_differences(text, has_callers):
    # perf ends with a random tip, and gives all branches of a row the type of its first.
    text = re.sub(r"(?s)\n# \([^\n]*\)\n#\n.*", "\n# (tip)", text)
    text = text.replace("[...] (inlined)", "[...]")  # by a flag that perf leaves uninitialized
    text = text.replace("[H] 0x", "[.] 0x")  # the last mode that perf tries for a branch's end
    # perf marks a caller by chance, not by its mode.
    return re.sub(r"\[[.k]\] ", "[?] ", text) if has_callers else text


def without_order(text):
    """Each row with the lines of its call graph, whichever branch was drawn first."""
    rows = [[""]]
    for line in text.splitlines():
        if re.match(r"#|  ?\S| {2,10}\d|\S.*[,:]", line):
            rows.append([line])
        else:
            rows[-1].append(" ".join(line.replace("|", " ").split()))
    return sorted([row[0], *sorted(filter(None, row[1:]))] for row in rows)


@pytest.fixture(scope="module")
def newest():
    return newest_perf()


@pytest.fixture(scope="module")
def workload(module_lab):
    module_lab.need("gcc", "nm")
    (module_lab.dir / "workload.c").write_text(WORKLOAD)
    module_lab.sh("gcc -O0 -g -no-pie -pthread workload.c -o workload")
    return module_lab.dir / "workload"


def differences(lab, newest, options, exact):
    arguments = ["report", "--stdio", "-i", "perf.data", *options.split()]
    has_callers = not exact and "--no-children" not in options
    theirs, ours = (without_known_differences(done.stdout, has_callers)
                    for done in (lab.run(newest, *arguments), lab.perfsym(*arguments)))
    assert "%" in theirs or "-F" in options, f"{options}: perf printed no rows"
    theirs, ours = (text.split("\n") if exact else without_order(text) for text in (theirs, ours))
    if theirs == ours:
        return []
    pair = next(((a, b) for a, b in zip(theirs, ours) if a != b), (len(theirs), len(ours)))
    return [f"report {options}:", f"  perf    {pair[0]!r}", f"  perfsym {pair[1]!r}"]


def after_the_loader(lab, newest):
    """Its `_start` ends with a call, whose return address perf gives to the next function."""
    samples = lab.run(newest, *"script -G --ns -F time,ip,dso".split()).stdout
    return "--time " + re.search(r"([\d.]+):.*/workload\)", samples)[1] + ","


@pytest.mark.parametrize("mode", MODES)
def test_recordings_made_here(lab, newest, workload, mode):
    recording, arguments, reports = MODES[mode]
    done = lab.run(newest, "record", "-q", "-o", "perf.data", *recording.split(), workload,
                   *arguments.split(), check=False)
    if done.returncode:
        pytest.skip(f"perf cannot record this here: {done.stderr}")
    has_chains = " -g" in recording or "dwarf" in recording
    found = []
    for options in reports:
        exact = not has_chains or options in FLAT
        span = "" if exact else after_the_loader(lab, newest)
        found += differences(lab, newest, f"--no-inline {span} {options}", exact)
    assert not found, "\n".join(found)


@pytest.fixture
def functions(lab, workload):
    rows = [line.split() for line in lab.run("nm", workload).stdout.splitlines()]
    return {row[2]: int(row[0], 16) for row in rows if len(row) == 3}


def mapped(event, workload):
    recording = Recording(event)
    recording.mmap(-1, 0xffffffff81000000, 0x1000000, "[kernel.kallsyms]_text", mode="kernel",
                   offset=0xffffffff81000000, version=1)
    recording.comm(7, "workload")
    recording.mmap(7, 0x400000, 0x3000, workload)
    return recording


def test_call_graphs_of_one_thread_and_object_are_equal_byte_for_byte(lab, newest, workload,
                                                                      functions):
    """Few samples of equal weight, so that ties are everywhere."""
    recording = mapped(Event(fields="ip tid time period callchain"), workload)
    names = "small medium large even odd touch work".split()
    for number in range(1, 120):
        chain = [functions[names[number * step % 11 % len(names)]] + 8
                 for step in range(1, 2 + number % 5)] + [functions["main"] + 8]
        recording.sample(7, chain[0], callchain=[2**64 - 512, *chain], period=1 + number % 2)
    recording.write(lab.dir / "perf.data")
    found = [line for options in GRAPHS
             for line in differences(lab, newest, f"--symfs / --no-inline {options}", True)]
    assert not found, "\n".join(found)


def test_branch_stacks(lab, newest, workload, functions):
    recording = mapped(Event(fields="ip tid time period branch_stack", branch_type=8), workload)
    recording.features[15] = b""
    places = [functions[name] + 8 for name in "small medium large even odd".split()] + [0x1234]
    for number in range(1, 200):
        recording.sample(7, places[0], branches=[
            (places[number * step % 6], places[number % 5],
             1 + step % 2 | number % 3 << 4 | 1 + number % 6 << 20) for step in range(1, 4)])
    recording.write(lab.dir / "perf.data")
    reports = ["", "-n", "-s dso_from,dso_to", "-F overhead,symbol_to,symbol_from", "-H", "-U",
               "-s comm,cycles", "-s srcline_to", "--no-branch-stack"]
    found = [line for options in reports
             for line in differences(lab, newest, f"--symfs / {options}", True)]
    assert not found, "\n".join(found)


def test_details_of_samples(lab, newest, workload, functions):
    recording = mapped(Event(fields="ip tid time addr period weight_struct data_src phys_addr "
                                    "data_page_size code_page_size"), workload)
    sources = [0x68100142, 0x268100242, 0x5080144, 0x1e05080021, 0x68100882]
    for kind, source in enumerate(sources):
        for _ in range(2**kind):
            recording.sample(7, functions["small"] + kind, addr=0x5008 + kind * 40, data_src=source,
                             weight_struct=10 + kind | 3 + kind << 32 | 2 << 48,
                             phys_addr=kind << 12, data_page_size=4096 << 9 * (kind % 3))
    recording.write(lab.dir / "perf.data")
    reports = ["--mem-mode", "-s weight,ins_lat,code_page_size,addr", "--showcpuutilization",
               "-F overhead,weight1,weight2,weight3,comm",
               *(f"--mem-mode -s {key}" for key in "phys_daddr data_page_size dcacheline".split())]
    found = [line for options in reports
             for line in differences(lab, newest, f"--symfs / {options}", True)]
    assert not found, "\n".join(found)


@pytest.fixture
def recorded(lab, newest, workload):
    """One thread, so that perf's count of those that run cannot drift."""
    done = lab.run(newest, "record", "-q", "-e", "cpu-clock:u", "-F", "500", "-g", "--sample-cpu",
                   "--all-cgroups", "--latency", "-o", "perf.data", workload, check=False)
    if done.returncode:
        pytest.skip(f"perf cannot record this here: {done.stderr}")


def test_times_places_and_parents(lab, newest, recorded):
    reports = ["-s time,sym", "-F time,overhead --time-quantum 20ms --ns", "-H -s time,dso",
               "-s cgroup,socket", "-s parent", "-p ^odd", "-p ^odd -x -s sym", "--latency",
               "--latency --children -s sym", "-s parallelism"]
    found = [line for options in reports for line in differences(
        lab, newest, f"--no-inline --no-children -g none {options}", False)]
    assert not found, "\n".join(found)


def test_tasks_and_dump(lab, newest, recorded):
    for option in "--tasks", "--mmaps", "-D":
        theirs, ours = (
            [line.replace("r-xs", "r-xp") for line in done.stdout.splitlines()
             if option != "-D" or re.search(r"PERF_RECORD_SAMPLE| events: ", line)]
            for done in (lab.run(newest, "report", option), lab.perfsym("report", option)))
        assert ours == theirs


def test_json_and_files_by_event(lab, newest, recorded):
    lab.run(newest, "data", "convert", "--to-json", "theirs")
    lab.perfsym("data", "convert", "--to-json", "ours")
    ours, theirs = ((lab.dir / name).read_text().split("\n") for name in ("ours", "theirs"))
    assert ours == theirs
    command = "script --per-event-dump -F comm,tid,time,ip -G".split()
    dump = lab.dir / "perf.data.cpu-clock:u.dump"
    lab.run(newest, *command)
    dump.rename(lab.dir / "theirs")
    lab.perfsym(*command)
    assert dump.read_text() == (lab.dir / "theirs").read_text()


@pytest.mark.parametrize("computation", ["delta", "delta-abs", "ratio", "wdiff:1,2"])
def test_diff_columns(lab, newest, workload, functions, computation):
    for name, counts in {"a": (9, 5, 2), "b": (1, 8, 6), "c": (7, 0, 4)}.items():
        recording = mapped(Event(), workload)
        for function, count in zip(["small", "medium", "large"], counts):
            for _ in range(count):
                recording.sample(7, functions[function] + 8)
        recording.write(lab.dir / name)
    for files in "ab", "abc":
        arguments = ["diff", "--symfs", "/", "--compute", computation, *files]
        theirs, ours = lab.run(newest, *arguments).stdout, lab.perfsym(*arguments).stdout
        # perf sets weighted differences one column to the left of their heading's end.
        assert ours.split() == theirs.split() if "wdiff" in computation else ours == theirs


def test_kallsyms(lab, newest):
    arguments = ["kallsyms", "schedule", "no_such_symbol"]
    assert lab.perfsym(*arguments).stdout == lab.run(newest, *arguments).stdout


def branching(lab, workload, functions, name, slowness=1):
    """Two ways into `small`, with no loop. The oldest branch is from a function of its own."""
    small, medium, large = (functions[name] for name in ("small", "medium", "large"))
    recording = mapped(Event(fields="ip tid time period branch_stack", branch_type=8 | 1 << 16),
                       workload)
    recording.features[15] = b""
    for turn in range(9):
        way = [(small + 20, small + 30, 3 * slowness + turn, 1), (medium + 25, small, 5, 4),
               (medium + 9, medium + 20, 7 * slowness, 1), (large + 9 + turn // 6, medium, 4, 4)]
        recording.sample(7, (medium if turn < 2 else small) + 34, branches=[
            (source, target, (2 if turn % 3 else 1) | cycles << 4 | kind << 20)
            for source, target, cycles, kind in way])
    recording.write(lab.dir / name)


def test_branch_history(lab, newest, workload, functions):
    branching(lab, workload, functions, "perf.data")
    arguments = "report --stdio --symfs / --branch-history --no-children --no-inline".split()
    theirs, ours = (re.findall(r"[\d.]+%(?=--|  +\w+\.c)|\w+ \S+:\d+ \(.*\)", done.stdout)
                    for done in (lab.run(newest, *arguments), lab.perfsym(*arguments)))
    assert len(ours) > 20 and ours == theirs


def test_diff_of_cycles(lab, newest, workload, functions):
    for slowness, name in enumerate("abc", 1):
        branching(lab, workload, functions, name, slowness)
    for files in "ab", "abc":
        arguments = ["diff", "--symfs", "/", "--compute", "cycles", *files]
        assert lab.perfsym(*arguments).stdout == lab.run(newest, *arguments).stdout
