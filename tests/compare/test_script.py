"""Holds `script`, `evlist` and `report --stats` against the newest perf, byte for byte.

Recordings are made on the spot by both perfs, which takes the right to profile the kernel. Set
PERFSYM_CORPUS to a folder of other machines' recordings to compare on those too. Each function
named `without_...` undoes one documented difference, on both sides.
"""
import os
import re
import shutil
from pathlib import Path

import pytest

from support.peers import newest_perf

WORKLOAD = r"""
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
static volatile unsigned long sink;
static inline __attribute__((always_inline)) void step(unsigned long i) { sink += i * i; }
__attribute__((noinline)) void leaf(void) { for (unsigned long i = 0; i < 300000; i++) step(i); }
__attribute__((noinline)) void middle(void) { leaf(); sink++; }
void *work(void *unused) {
    for (int i = 0; i < 12; i++) {
        char *block = malloc(1 << 18);
        memset(block, i, 1 << 16);
        sink += block[sink & 0xff];
        middle();
        usleep(100);
    }
    return unused;
}
int main(void) {
    pthread_t thread;
    if (!fork()) return !!work(0);
    pthread_create(&thread, 0, work, 0);
    pthread_join(thread, 0);
    wait(0);
}
"""

CLOCK = "-e cpu-clock -F 4000"
TRACEPOINTS = "-e sched:sched_switch,sched:sched_wakeup,sched:sched_process_fork,kmem:kmalloc," \
              "syscalls:sys_enter_mmap,raw_syscalls:sys_enter,timer:hrtimer_start"
SIDE_RECORDS = " ".join(f"--show-{kind}-events" for kind in
                        "task mmap switch namespace cgroup lost bpf text-poke".split())

# Inlined frames are compared at leaves only: perf looks a return address up as it stands.
SAMPLES = ["script --no-inline", "script --max-stack 1", "script -G",
           "script --no-inline -F +pid --ns", f"script --no-inline {SIDE_RECORDS}"]
# perf gets these wrong for pipes.
SUMMARIES = ["evlist -v", "script --header -I -F tid", "report --stats"]

# The options of `record`, and the commands to compare besides those above.
MODES = {
    "flat": (CLOCK, ["script --reltime", "script --deltatime", "script -F comm,pid,misc,ip,dsoff",
                     "script -F sw:tid,sym,ip", "script -F -period,-dso", "script -S leaf,middle",
                     "script --dsos workload", "script --time 10%/2,50%/2", "script -D",
                     "script --time 0%-10%,30%-60%", "script -c workload", "evlist -F",
                     "script -F pid,event,ip", "script -F +flags", "script --header-only",
                     "script -F pid,event,addr,ip", "script -F +tod", "script -F -sym",
                     "script -F ip,sym,srcline --dsos workload"]),
    "chains": (f"{CLOCK} -g --sample-cpu", [
        *(f"script --no-inline {options}" for options in (
            "--max-stack 3", "-C 0", "-F ip", "--stop-bt middle,work", "-D", "-F ip,sym,dsoff",
            "-F comm,pid,tid,cpu,time,event,ip,sym,dso,trace", "--show-mmap-events -F comm,pid")),
        "script -F +srcline -S leaf --max-stack 1 --full-source-path"]),
    "pipe": (f"{CLOCK} -g -o -", []),
    "compressed": (f"{CLOCK} -g -z", []),
    "threads": (f"{CLOCK} -g --threads", []),
    "group": ("-e {cpu-clock,page-faults,context-switches}:S -c 200000",
              ["evlist -g", "script -D"]),
    "events": ("-e cpu-clock/period=300000/,page-faults/period=5,call-graph=fp/", []),
    "tracepoints": (TRACEPOINTS, ["evlist --trace-fields", "script -F trace:comm,trace"]),
    "tracepoint_chains": ("-e sched:sched_switch -e cpu-clock -g", []),
    "tracepoint_pipe": ("-e sched:sched_process_fork,syscalls:sys_enter_mmap -o -", []),
    "addresses": ("-e page-faults -c 3 -d --phys-data --data-page-size --code-page-size -W", [
        "script -F tid,addr,data_src,weight,phys_addr,data_page_size,code_page_size",
        "script -F addr,ip,dso", "script -D"]),
    "registers": (f"{CLOCK} -I --user-regs=ip,sp", ["script -F ip,iregs,uregs", "script -D"]),
    "side_records": (f"{CLOCK} --switch-events --namespaces --all-cgroups -k mono", [
        "script -F +cgroup,+tod", f"script -F +misc {SIDE_RECORDS}", "script -D"]),
}


def without_local_pmus(text):
    """perf names PMUs and their events by the machine that it runs on."""
    text = re.sub(r"\b(type(?::| =) \d+) \((?!PERF_TYPE_[^R])[^)]*\)", r"\1", text)
    text = re.sub(r"\(\w+/(PERF_COUNT[^/]*)/\)", r"(\1)", text)
    return re.sub(r"\b(config(?::| =) \w+) \((?!PERF_COUNT)[^)]*\)", r"\1", text)


def without_time_of_capture(text):
    """A directory is dated by its newest file."""
    return re.sub(r"# captured on .*", "", text)


def without_the_loaders_entry(text):
    """Its `_start` ends with a call, whose return address perf gives to the next function."""
    return re.sub(r" (_dl_start_user(\+0x0)?|_start(\+0x8)?)(?=\s)", " _start", text)


def without_names_of_exited_threads(text):
    """perf forgets a thread at its first EXIT record."""
    exited, lines = set(), []
    for line in text.split("\n"):
        if found := re.match(r".*? (\d+)(?:/(\d+))? +(?:\[\d+\] +)?\d+\.\d+:", line):
            if (found[2] or found[1]) in exited or "PERF_RECORD_EXIT" in line:
                line = line[found.start(1):]
        exited.update(re.findall(r"PERF_RECORD_EXIT\(\d+:(\d+)", line))
        lines.append(line)
    return "\n".join(lines)


def without_names_on_forks(text):
    """perf drops the name of a thread whose synthesized FORK follows its COMM."""
    return re.sub(r"(?m)^.* 0\.0+: (PERF_RECORD_FORK)", r"\1", text)


def without_unknown_records(text):
    """perf leaves them out of its total."""
    return re.sub(r"(?m)^ +(TOTAL|UNKNOWN) events:.*\n|  \([ \d.]+%\)$", "", text)


def without_order(text):
    """perf does not sort a pipe that has no rounds."""
    return "\n".join(sorted(text.split("\n")))


@pytest.fixture(scope="module")
def newest():
    return newest_perf()


@pytest.fixture(scope="module")
def workload(module_lab):
    module_lab.need("gcc")
    (module_lab.dir / "workload.c").write_text(WORKLOAD)
    module_lab.sh("gcc -O1 -g -fno-omit-frame-pointer -pthread workload.c -o workload")
    return module_lab.dir / "workload"


def difference(lab, newest, command, recording, differences):
    """The first lines on which the two disagree; nothing if they agree."""
    arguments = [*command.split(), "-f", "-i", recording]
    theirs, ours = lab.run(newest, *arguments, check=False), lab.perfsym(*arguments, check=False)
    if theirs.returncode != ours.returncode:
        return [f"{command}: exit {theirs.returncode} {theirs.stderr[-200:]!r}, "
                f"but {ours.returncode} {ours.stderr[-200:]!r}"]
    texts = [theirs.stdout, ours.stdout]
    for undo in differences:
        texts = [undo(text) for text in texts]
    if texts[0] == texts[1]:
        return []
    theirs, ours = (text.split("\n") for text in texts)
    first = next((i for i, (a, b) in enumerate(zip(theirs, ours)) if a != b),
                 min(len(theirs), len(ours)))
    return [f"{command}, line {first + 1}:", f"  perf    {theirs[first:first + 1]}",
            f"  perfsym {ours[first:first + 1]}"]


@pytest.mark.parametrize("recorder", ["installed", "newest"])
@pytest.mark.parametrize("mode", MODES)
def test_recordings_made_here(lab, newest, workload, recorder, mode):
    options, commands = MODES[mode]
    perf = newest if recorder == "newest" else shutil.which("perf")
    if not perf:
        pytest.skip("perf is not installed")
    done = lab.run(perf, "record", "-q", "-o", "perf.data", *options.split(), workload,
                   check=False, text=False)
    if done.returncode:
        pytest.skip(f"perf cannot record this here: {done.stderr}")
    if "-o -" in options:
        (lab.dir / "perf.data").write_bytes(done.stdout)
    commands = SAMPLES + commands + ([] if "-o -" in options else SUMMARIES)
    undone = [without_the_loaders_entry] + [without_time_of_capture] * (mode == "threads")
    found = [line for command in commands
             for line in difference(lab, newest, command, "perf.data", undone)]
    assert not found, "\n".join(found)


def corpus():
    folder = Path(os.environ.get("PERFSYM_CORPUS", "/nonexistent"))
    return [pytest.param(path, id=str(path.relative_to(folder)))
            for path in sorted(folder.rglob("*"))
            if path.is_file() and path.read_bytes()[:8] in (b"PERFILE2", b"2ELIFREP")]


@pytest.mark.parametrize("recording", corpus())
def test_recordings_from_elsewhere(lab, newest, recording):
    if lab.run(newest, "script", "-f", "--no-itrace", "-F", "tid", "-i", recording,
               check=False).returncode:
        pytest.skip("perf cannot read it")
    plain = "script --no-itrace --symfs /nonexistent -G"
    undone = [without_local_pmus, without_names_of_exited_threads, without_names_on_forks,
              without_unknown_records]
    if recording.read_bytes()[8:16] == (16).to_bytes(8, "little"):
        commands = [f"{plain} -F pid,tid,time,period,ip"]
        undone = [without_order]
    else:
        commands = [f"{plain} -F -sym,-symoff,-dso {SIDE_RECORDS}", f"{plain} -F ip,brstack",
                    "script --header-only", "evlist -v", "report --stats"]
    found = [line for command in commands
             for line in difference(lab, newest, command, recording, undone)]
    assert not found, "\n".join(found)
