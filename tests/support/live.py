"""For tests that record real programs on the running kernel."""
import collections
import functools
import os
import re
import subprocess
import time

import pytest

from conftest import PERFSYM

RECORD = "$PERFSYM record -e cpu-clock -F 2000 -o perf.data"

# It spins for some milliseconds of its own CPU time, so a busy machine gives as many samples.
SPINNER = r"""
#define _GNU_SOURCE
#include <fcntl.h>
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
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}
#define SPINNER(name) __attribute__((noinline)) void name(long ms) { \
    for (long end = used() + ms; used() < end;) for (int i = 0; i < 200000; i++) sink += i; }
"""


@functools.cache
def refusal(*options):
    """Why the kernel will not let us record so, or None. Other failures are for the tests."""
    done = subprocess.run([PERFSYM, "record", "-B", "-o", "/dev/null", *options, "true"],
                          capture_output=True, text=True)
    refused = re.search("is limited|CONFIG_PERF_EVENTS|tracefs|no permission", done.stderr)
    return done.stderr.strip() if refused else None


def need_recording(*options):
    if reason := refusal(*(options or ("-e", "cpu-clock"))):
        pytest.skip(reason)


def need_root(lab, probe="true"):
    if os.geteuid() or lab.sh(probe, check=False).returncode:
        pytest.skip(f"takes root, with the right to `{probe}`")


def build(lab, name, source, flags=""):
    lab.need("gcc")
    (lab.dir / "source.c").write_text(SPINNER + source)
    lab.sh(f"gcc -O1 -fno-omit-frame-pointer -Wl,--build-id -o {name} source.c {flags}")


def spinner(lab, name, function="ran", flags=""):
    """`NAME MS` spends that long in `function`; the default is 60."""
    build(lab, name, f"SPINNER({function}) int main(int count, char **words) "
                     f"{{ {function}(count > 1 ? atol(words[1]) : 60); }}", flags)


def leaves(lab, path="perf.data", *options):
    """How many samples each function has."""
    text = lab.perfsym("script", "-i", path, "-G", "-F", "ip,sym", *options).stdout
    return collections.Counter(line.split()[1] for line in text.splitlines() if line.strip())


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)


class Background:
    """A shell command that runs beside the test, and does not outlive the `with`."""

    def __init__(self, lab, command, **options):
        self.process = subprocess.Popen(["bash", "-c", f"exec {command}"], cwd=lab.dir, env=lab.env,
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
