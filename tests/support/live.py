"""For tests that record real programs on the running kernel."""
import collections
import contextlib
import ctypes
import functools
import inspect
import os
import platform
import re
import struct
import subprocess
import time
from pathlib import Path

import pytest

PERF_EVENT_OPEN = {"x86_64": 298, "i686": 336, "aarch64": 241, "riscv64": 241, "armv7l": 364,
                   "s390x": 331, "ppc64le": 319}
RECORD = "$PERFSYM record -e cpu-clock -F 2000 -o perf.data"
# No other process is this user's, so none shares its locked memory or shows in its recording.
LONE_UID = 100000 + os.getpid()

# It spins for some milliseconds of its own CPU time, so a busy machine gives as many samples. A
# guest may be charged for time that its host took, which gives none, so long steps count for 2 ms.
# A program that is about to be removed first asks saved() how many files the cache has for a name.
SPINNER = r"""
#define _GNU_SOURCE
#include <fcntl.h>
#include <fnmatch.h>
#include <ftw.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
static volatile long sink;
static long used(void) {
    static __thread long last, total;
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    long step = now.tv_sec * 1000000 + now.tv_nsec / 1000 - last;
    last += step;
    total += step < 0 ? 0 : step > 2000 ? 2000 : step;
    return total / 1000;
}
static char members[256];
static int member_count;
static int count_member(const char *path, const struct stat *status, int kind, struct FTW *at) {
    member_count += kind == FTW_F && !fnmatch(members, path, 0);
    return 0;
}
static int saved(const char *name) {
    if (used() > 60000) abort();
    snprintf(members, sizeof members, "*/%s/*/*", name);
    member_count = 0;
    nftw(getenv("PERF_BUILDID_DIR") ?: "home/.debug", count_member, 8, FTW_PHYS);
    return member_count;
}
#define SPINNER(name) __attribute__((noinline)) void name(long ms) { \
    for (long end = used() + ms; used() < end;) for (int i = 0; i < 200000; i++) sink += i; }
"""


@functools.cache
def refusal(whole_cpu, kernel, hardware):
    """Why the kernel does not let this user sample so, or None. It is asked directly."""
    exclude_kernel, exclude_hypervisor = 1 << 5, 1 << 6
    attr = struct.pack("=IIQQQQQ16x", 0 if hardware else 1, 64, 0, 10**6, 0, 0,
                       1 | exclude_hypervisor | exclude_kernel * (not kernel))
    pid, cpu = (-1, min(os.sched_getaffinity(0))) if whole_cpu else (0, -1)
    fd = ctypes.CDLL(None, use_errno=True).syscall(
        PERF_EVENT_OPEN[platform.machine()], attr, pid, cpu, -1, ctypes.c_ulong(0))
    if fd < 0:
        return f"perf_event_open: {os.strerror(ctypes.get_errno())}"
    os.close(fd)
    return None


def need_recording(*options):
    """`options` are those of `record` that take rights: -a, -C, an event with :k, a tracepoint."""
    tracepoint = any(re.search(r"\w:\w{4}", option) for option in options)
    kernel = tracepoint or any(option.endswith(":k") for option in options)
    if reason := refusal(bool({"-a", "-C"} & set(options)), kernel, False):
        pytest.skip(reason)
    if tracepoint and os.geteuid() and not os.access("/sys/kernel/tracing/events", os.R_OK):
        pytest.skip("tracefs cannot be read")


def need_counters():
    need_recording()
    if refusal(False, False, True):
        pytest.skip("this machine has no hardware counters")


def need_kernel_addresses():
    with open("/proc/kallsyms") as symbols:
        if not any(int(line.split()[0], 16) for line in symbols):
            pytest.skip("the kernel hides its addresses")


def need_root(lab, probe="true"):
    if os.geteuid() or lab.sh(probe, check=False).returncode:
        pytest.skip(f"takes root, with the right to `{probe}`")


def build(lab, name, source, flags=""):
    lab.need("gcc")
    (lab.dir / "source.c").write_text(SPINNER + source)
    lab.sh(f"gcc -O1 -fno-omit-frame-pointer -Wl,--build-id -o {name} source.c {flags}")


def spinner(lab, name, function="ran", flags=""):
    """`NAME MS` spends that long in `function`; the default is 60.

    `NAME MS SAVED [COUNT]` then goes on until the cache has that many files for the name SAVED.
    """
    build(lab, name, f"""SPINNER({function}) int main(int count, char **words) {{
        {function}(count > 1 ? atol(words[1]) : 60);
        while (count > 2 && saved(words[2]) < (count > 3 ? atoi(words[3]) : 1)) {function}(10);
    }}""", flags)


def while_it_runs(pid):
    """A command that lasts until the process has had another 0.1 s of user time."""
    return ("sh -c 'ticks() { cut -d\" \" -f14 /proc/$0/stat; }; end=$(($(ticks) + 10));"
            f"while [ $(ticks) -lt $end ]; do sleep 0.02; done' {pid}")


def leaves(lab, path="perf.data", *options):
    """How many samples each function has."""
    text = lab.perfsym("script", "-i", path, "-G", "-F", "ip,sym", *options).stdout
    return collections.Counter(line.split()[1] for line in text.splitlines() if line.strip())


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)


def wait_until_stalled(pid):
    def is_asleep(stat):
        try:
            return stat.read_text().rsplit(") ", 1)[1][0] == "S"
        except OSError:  # a thread has ended
            return False
    wait_until(lambda: all(is_asleep(stat) for _ in range(20)
                           for stat in Path(f"/proc/{pid}/task").glob("*/stat")))


class Unlucky(AssertionError):
    """What a recorder that got no CPU in time, or a stray sample, may bring about."""


def expect(condition, *details):
    if not condition:
        raise Unlucky(*details)


def patient(test):
    """Repeats a test that was Unlucky. Its first argument is a factor for how long to record.

    A fault fails every attempt. Any other failure, such as a sanitizer's, counts at once.
    """
    @functools.wraps(test)
    def attempts(**fixtures):
        for scale in 1, 2, 4, 8, 16:
            with contextlib.suppress(Unlucky):
                return test(scale, **fixtures)
        return test(32, **fixtures)

    signature = inspect.signature(test)
    setattr(attempts, "__signature__",
            signature.replace(parameters=list(signature.parameters.values())[1:]))
    return attempts


class Background:
    """A shell command that runs beside the test, and does not outlive the `with`."""

    def __init__(self, lab, command, **options):
        # Tests that are started in the background of a script inherit an ignored SIGINT.
        words = ["env", "--default-signal=INT", "bash", "-c", f"exec {command}"]
        self.process = subprocess.Popen(words, cwd=lab.dir, env=lab.env,
                                        stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                        stderr=subprocess.PIPE, text=True, start_new_session=True,
                                        **options)

    def __enter__(self):
        return self.process

    def __exit__(self, *_):
        try:
            os.killpg(self.process.pid, 9)
        except ProcessLookupError:
            pass
        self.process.wait()
        for pipe in self.process.stdin, self.process.stdout, self.process.stderr:
            pipe.close()
