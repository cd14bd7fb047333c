"""`top`, on programs that the tests start."""
import os
import re
import signal
from pathlib import Path

import pytest

from support import live
from support.terminal import terminal_fixture  # noqa: F401

TOP = "top -e cpu-clock -F 1000 -d 0.05"

# Each SIGUSR1 moves it on to its next function.
PHASES = r"""
#include <signal.h>
SPINNER(first) SPINNER(second)
static volatile int phase;
static void advance(int number) { phase++; }
__attribute__((noinline)) void outer(void) { while (!phase) first(5); sink++; }
int main(void) { signal(SIGUSR1, advance); puts("ready"); fflush(stdout);
                 outer(); while (phase == 1) second(5); }
"""

# It runs generated code, and on SIGUSR1 writes down the name.
LATE_MAP = r"""
#include <signal.h>
static volatile int asked;
static void ask(int number) { asked = 1; }
static void count(long turns) { for (volatile long i = 0; i < turns; i++); }
int main(void) {
    char *code = mmap(0, 4096, 7, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), path[64];
    memcpy(code, count, 256);
    __builtin___clear_cache(code, code + 256);
    signal(SIGUSR1, ask); puts("ready"); fflush(stdout);
    while (!asked) ((void (*)(long))code)(100000);
    sprintf(path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "w");
    fprintf(map, "%lx 100 generated_late\n", (long)code); fclose(map);
    for (;;) ((void (*)(long))code)(100000);
}
"""


@pytest.fixture(autouse=True)
def may_record():
    live.need_recording()


@pytest.fixture(scope="module")
def phases(module_lab):
    live.build(module_lab, "phases", PHASES)
    return module_lab.dir / "phases"


def updates(top):
    """Each update's rows, as the first column's share by the last column."""
    rows = None
    for line in top.stdout:
        if "PerfTop:" in line:
            if rows is not None:
                yield rows
            rows = {}
        elif found := re.match(r" +(\d+\.\d\d)% .*\] (\S+)", line):
            rows[found[2]] = float(found[1])
    yield rows


def first_update(top, condition, most=1200):
    for _, rows in zip(range(most), top):
        if condition(rows):
            return rows
    pytest.fail("no update was as expected")


def running(lab, program):
    background = live.Background(lab, program)
    assert background.process.stdout.readline() == "ready\n"
    return background


def test_the_past_decays_and_top_ends_with_its_task(lab, phases):
    with running(lab, phases) as app, \
            live.Background(lab, f"$PERFSYM {TOP} -E 50 -p {app.pid}") as top:
        shown = updates(top)
        # Past the 30 updates after which the session is replaced.
        for _ in range(40):
            first_update(shown, lambda rows: rows.get("first", 0) > 50)
        app.send_signal(signal.SIGUSR1)
        first_update(shown, lambda rows: 0 < rows.get("first", 0) < rows.get("second", 0))
        first_update(shown, lambda rows: "second" in rows and "first" not in rows)
        app.send_signal(signal.SIGUSR1)
        list(shown)
        assert top.wait() == 0


def test_zeroing_forgets_at_once(lab, phases):
    with running(lab, phases) as app, \
            live.Background(lab, f"$PERFSYM {TOP} -z -p {app.pid}") as top:
        shown = updates(top)
        first_update(shown, lambda rows: "first" in rows)
        app.send_signal(signal.SIGUSR1)
        first_update(shown, lambda rows: "second" in rows)
        assert not any("first" in next(shown) for _ in range(3))
        top.stdin.write("q\n")
        top.stdin.flush()
        list(shown)
        assert top.wait() == 0


@pytest.mark.parametrize("mode", ["-g", "--call-graph auto"])
def test_callers_get_their_children(lab, phases, mode):
    with running(lab, phases) as app, \
            live.Background(lab, f"$PERFSYM {TOP} {mode} -p {app.pid}") as top:
        first_update(updates(top), lambda rows: rows.get("main", 0) > 80)
        top.send_signal(signal.SIGINT)
        top.stdout.read()
        assert top.wait() == 0


@pytest.mark.parametrize("events, heading", [
    ("cpu-clock/name=mine/ -F 200", "[200Hz mine],  (target_pid: "),
    ("cpu-clock/name=one/,faults/name=two/", "[one/two],")])
def test_the_heading_names_the_events_as_they_were_given(lab, events, heading):
    text = lab.sh(f"$PERFSYM top -e {events} -d 0.05 --updates 1 -p $$; true").stdout
    assert heading in text.replace(":u", "")


def test_rows_by_parent(lab, phases):
    with running(lab, phases) as app, \
            live.Background(lab, f"$PERFSYM {TOP} -s parent,sym -p {app.pid}") as top:
        first_update(updates(top), lambda rows: "first" in rows)
        top.send_signal(signal.SIGINT)
        top.stdout.read()
        assert top.wait() == 0


def test_a_refused_field_prints_no_update(lab, phases):
    with running(lab, phases) as app:
        for _ in range(8):
            done = lab.sh(f"$PERFSYM {TOP} -g --fields overhead,dso_from --updates 1 -p {app.pid}",
                          check=False)
            assert "only for branch stacks" in done.stderr and not done.stdout


def test_a_map_that_is_written_later_names_the_code(lab):
    live.build(lab, "late", LATE_MAP, "-fno-stack-protector")
    with running(lab, "./late") as app, \
            live.Background(lab, f"$PERFSYM {TOP} -p {app.pid}") as top:
        try:
            shown = updates(top)
            first_update(shown, lambda rows: any(name.startswith("0x") for name in rows))
            app.send_signal(signal.SIGUSR1)
            first_update(shown, lambda rows: rows.get("generated_late", 0) > 50)
        finally:
            Path(f"/tmp/perf-{app.pid}.map").unlink(missing_ok=True)


def test_programs_that_are_replaced_keep_their_own_names(lab):
    live.spinner(lab, "old", "old_code")
    live.spinner(lab, "new", "new_code")
    loop = ("sh -c 'echo ready; while :; do "
            "for v in old new; do cp $v app; ./app 50; rm app; done; done'")
    with running(lab, loop) as shell, \
            live.Background(lab, f"$PERFSYM {TOP} -E 50 -p {shell.pid}") as top:
        first_update(updates(top), lambda rows: min(rows.get("old_code", 0),
                                                    rows.get("new_code", 0)) > 5)


def test_the_browser_follows_pauses_and_annotates(lab, terminal, phases):
    with running(lab, phases) as app:
        terminal.run(*TOP.split(), "-p", str(app.pid))
        terminal.shows("samples/s")
        terminal.selects("first")
        terminal.press("p")
        terminal.shows("paused")
        terminal.press("a")
        terminal.shows("ret")
        os.kill(app.pid, signal.SIGUSR1)
        terminal.press("q")
        terminal.selects("first")
        terminal.press("p")
        terminal.selects("second")
        terminal.leave()


@pytest.mark.parametrize("arguments, message", [
    ("-d 0", "not a number of seconds"), ("-p $$ -F 1 -c 1", "cannot be used together"),
    ("-p $$ -s nonsense", "nonsense"), ("-p $$ -s trace", "needs a recording"), ("-o file", "-o")])
def test_refusals(lab, arguments, message):
    done = lab.sh(f"$PERFSYM top -e cpu-clock {arguments}", check=False)
    assert done.returncode and message in done.stderr
