"""Holds `script`, `evlist` and `report --stats` against the newest perf, byte for byte.

Recordings are made on the spot by both perfs, which takes the right to profile the kernel. Set
PERFSYM_CORPUS to a folder of other machines' recordings to compare on those too. Each function
named `without_...` undoes one documented difference, on both sides.
"""
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from conftest import ROOT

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
ALWAYS = ["script", "script -G", "script -F +pid --ns", f"script {SIDE_RECORDS}", "evlist -v",
          "script --header -I -F tid", "report --stats"]

# The options of `record`, and the commands to compare besides those above.
MODES = {
    "flat": (CLOCK, ["script --reltime", "script --deltatime", "script -F comm,pid,misc,ip,dsoff",
                     "script -F sw:tid,sym,ip", "script -F -period,-dso", "script -S leaf,middle",
                     "script --dsos workload", "script --time 10%/2,50%/2", "script -D",
                     "script --time 0%-10%,30%-60%", "script -c workload", "evlist -F",
                     "script -F pid,event,ip", "script -F +flags", "script --header-only",
                     "script -F pid,event,addr,ip", "script -F +tod", "script -F -sym",
                     "script -F ip,sym,srcline --dsos workload", "script --show-round-events"]),
    "chains": (f"{CLOCK} -g --sample-cpu", [
        "script --max-stack 3", "script -C 0", "script -F ip", "script --no-inline",
        "script --stop-bt middle,work", "script -F comm,pid,tid,cpu,time,event,ip,sym,dso,trace",
        "script --show-mmap-events -F comm,pid", "script -D", "script -F ip,sym,dsoff",
        "script -F +srcline -S leaf --max-stack 1 --full-source-path"]),
    "pipe": (f"{CLOCK} -g -o -", []),
    "compressed": (f"{CLOCK} -g -z", []),
    "threads": (f"{CLOCK} -g --threads", []),
    "group": ("-e {cpu-clock,page-faults,context-switches}:S -c 200000", ["evlist -g", "script -D"]),
    "events": ("-e cpu-clock/period=300000/,page-faults/period=5,call-graph=fp/", []),
    "tracepoints": (TRACEPOINTS, ["evlist --trace-fields", "script -F trace:comm,trace"]),
    "tracepoint_chains": ("-e sched:sched_switch -e cpu-clock -g", []),
    "tracepoint_pipe": (f"{TRACEPOINTS} -o -", []),
    "addresses": ("-e page-faults -c 3 -d --phys-data --data-page-size --code-page-size -W", [
        "script -F tid,addr,data_src,weight,phys_addr,data_page_size,code_page_size",
        "script -F addr,ip,dso", "script -D"]),
    "registers": (f"{CLOCK} -I --user-regs=ip,sp", ["script -F ip,iregs,uregs", "script -D"]),
    "side_records": (f"{CLOCK} --switch-events --namespaces --all-cgroups -k mono", [
        "script -F +cgroup,+tod", f"script -F +misc {SIDE_RECORDS}", "script -D"]),
    "whole_machine": ("-e cpu-clock -F 500 -a --switch-events", []),
}


def without_own_messages(text):
    return text


DIFFERENCES = []


@pytest.fixture(scope="module")
def newest():
    return subprocess.check_output([ROOT / "scripts/get-newest-perf"], text=True).strip()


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
    found = [line for command in ALWAYS + commands
             for line in difference(lab, newest, command, "perf.data", DIFFERENCES)]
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
    plain = "script --no-itrace --symfs /nonexistent"
    commands = [f"{plain} -F -sym,-symoff,-dso {SIDE_RECORDS}", f"{plain} -G -F ip,brstack",
                "script --header-only -I", "evlist -v", "report --stats"]
    found = [line for command in commands
             for line in difference(lab, newest, command, recording, DIFFERENCES)]
    assert not found, "\n".join(found)
