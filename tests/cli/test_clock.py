"""--clock, on recordings whose every interval is known."""
import collections
import json

import pytest

from support import known_stacks
from support.perfdata import USER, Event, Recording
from support.programs import PID
from support.tracing import trace_format, tracing_data

MS = 10**6
FIELDS = "identifier ip tid time period callchain"
SWITCH, SWITCH_CPU_WIDE, OUT, PREEMPT = 14, 15, 1 << 13, 1 << 14
FOR_A_CPU, TOO_SHORT = "[waiting for a CPU]", "[waits too short to be seen]"
NOT_SAMPLED, ESTIMATED = "[running, not sampled]", "[estimated from like waits]"
UNTIMED, SUM_OF_9_MS_WAITS = 1 << 8, 10 << 4


@pytest.fixture(scope="module")
def program(module_lab):
    return known_stacks.build(module_lab)


class Story:
    """Times are in milliseconds after the first second."""

    def __init__(self, program, running=None, other=None, records=SWITCH, order="<"):
        self.running = running or Event("cpu-clock", FIELDS, "sample_id_all context_switch",
                                        period=MS)
        self.other = other or Event("context-switches", FIELDS, config=3, period=1)
        self.program, self.records, self.symbols = program, records, program.symbols()
        self.rec = Recording(self.running, self.other, order=order)
        self.rec.comm(PID, "app")
        program.add_to(self.rec, [])

    def sample(self, time, name, event=None, tid=PID, **numbers):
        chain = [self.program.run_time_address(self.symbols[n].start + 1) for n in (name, "main")]
        self.rec.sample(PID, chain[0], tid, (1000 + time) * MS, event=event,
                        callchain=[USER, *chain], **numbers)

    def switch(self, time, misc=0, tid=PID):
        self.rec.kernel_record(self.records, bytes(8 * (self.records == SWITCH_CPU_WIDE)), misc,
                               PID, tid, (1000 + time) * MS)

    def leave(self, time, name, misc=OUT, tid=PID):
        self.sample(time, name, self.other, tid)
        self.switch(time, misc, tid)

    def write(self):
        self.rec.write(self.program.lab.dir / "perf.data")

    def times(self, *options, **how):
        self.write()
        text = self.program.lab.perfsym("export", "--format", "folded", *options, **how).stdout
        found = collections.Counter()
        for stack, _, weight in (line.rpartition(" ") for line in text.splitlines()):
            found[stack.partition(";")[2].removeprefix("main;")] += int(weight) / MS
        return found


def day(program, **how):
    story = Story(program, **how)
    story.switch(0)
    for time in (1, 2, 3):
        story.sample(time, "hot")
    story.leave(3, "cold")
    story.switch(103)
    story.leave(103, "hot", OUT | PREEMPT)
    story.switch(123)
    story.switch(125, OUT)
    story.switch(130)
    story.rec.exit(PID, time=1130 * MS)
    return story


RAN = {"hot": 3, NOT_SAMPLED: 2}
WAITED = {"cold": 100, f"hot;{FOR_A_CPU}": 20, TOO_SHORT: 5}


@pytest.mark.parametrize("how", [{}, {"records": SWITCH_CPU_WIDE}, {"order": ">"}])
def test_clocks_add_up_to_a_life(program, how):
    story = day(program, **how)
    assert story.times("--clock", "cpu") == RAN
    assert story.times("--clock", "off-cpu") == WAITED
    assert story.times("--clock", "wall", env={"PERFSYM_BATCH_ITEMS": "1"}) == RAN | WAITED
    assert story.times() == {"hot": 3}


def test_other_views(program):
    day(program).write()
    report = program.lab.perfsym("report", "--stdio", "--clock", "wall", "--no-children", "-g",
                                 "none", "-s", "sym").stdout
    assert "of event 'wall'" in report and f"(approx.): {130 * MS}" in report
    assert "76.92%  [.] cold" in report
    script = program.lab.perfsym("script", "--clock", "off-cpu", "-G", "-F", "time,period,ip,sym")
    assert script.stdout.split()[:2] == ["1.003000:", str(100 * MS)]


def test_firefox_weighs_by_time(program):
    day(program).write()
    text = program.lab.perfsym("export", "--format", "firefox", "--clock", "wall").stdout
    samples = json.loads(text)["threads"][0]["samples"]
    assert samples["weightType"] == "tracing-ms" and sum(samples["weight"]) == 130
    assert samples["time"] == sorted(samples["time"])


def test_time_filter_cuts_waits(program):
    found = day(program).times("--clock", "off-cpu", "--time", "1.053,1.112999999")
    assert found == {"cold": 50, f"hot;{FOR_A_CPU}": 10}


def test_a_wait_that_never_ends_and_one_seen_meanwhile(program):
    story = Story(program)
    story.leave(0, "cold", tid=PID + 1)
    story.switch(10, OUT)
    story.sample(30, "hot", story.other)
    story.switch(50)
    assert story.times("--clock", "wall") == {"cold": 50, "hot": 40}


def test_a_sample_ends_a_wait_whose_end_was_lost(program):
    story = Story(program)
    story.leave(0, "cold")
    story.sample(11, "hot")
    assert story.times("--clock", "wall") == {"cold": 10, "hot": 1}


def test_a_sample_stands_for_later_waits_of_like_length(program):
    story = Story(program)
    story.leave(0, "cold")
    story.switch(10)
    story.leave(10, "hot")
    story.switch(50)
    for start, length, marks in [(50, 9, 0), (100, 45, 0), (200, 3, 0),
                                 (300, 36, SUM_OF_9_MS_WAITS), (9000, 11, 0)]:
        story.switch(start, OUT | marks)
        story.switch(start + length)
    assert story.times("--clock", "off-cpu") == {
        "cold": 10, "hot": 40, f"cold;{ESTIMATED}": 9 + 36, f"hot;{ESTIMATED}": 45,
        TOO_SHORT: 3 + 11}


def test_time_that_was_not_recorded(program):
    story = Story(program)
    story.leave(0, "cold")
    story.switch(10, UNTIMED)
    story.switch(500, OUT)
    story.switch(503)
    assert story.times("--clock", "wall") == {"cold": 10, TOO_SHORT: 3}


def test_leaving_a_cpu_after_the_exit_is_no_wait(program):
    story = Story(program, Event("cpu-clock", f"{FIELDS} cpu", "sample_id_all context_switch"),
                  records=SWITCH_CPU_WIDE)
    story.leave(0, "cold", tid=PID + 1)
    story.rec.exit(PID, time=1001 * MS)
    story.switch(2, OUT)
    story.switch(30, tid=PID + 1)
    assert story.times("--clock", "off-cpu") == {"cold": 30}


def test_cycles_get_the_time_that_was_run(program):
    story = Story(program, Event("cycles", FIELDS, "sample_id_all context_switch", type=0))
    story.switch(0)
    story.sample(4, "hot")
    story.leave(5, "cold")
    story.switch(15)
    story.sample(17, "hot")
    assert story.times("--clock", "wall") == {"hot": 7, "cold": 10}


def test_offcpu_time(program):
    story = Story(program, Event("cpu-clock", FIELDS, period=MS),
                  Event("offcpu-time", FIELDS, config=10))
    story.sample(1, "hot")
    story.sample(71, "cold", story.other, period=70 * MS)
    assert story.times("--clock", "wall") == {"hot": 1, "cold": 70}


def test_a_recording_that_cannot_tell(program):
    Story(program, Event("cpu-clock", FIELDS)).write()
    done = program.lab.perfsym("report", "--clock", "wall", check=False)
    assert done.returncode and "does not say when its threads waited" in done.stderr


@pytest.mark.parametrize("order", "<>")
def test_inject_sched_stat(lab, order):
    names = "sched_switch", "sched_stat_sleep", "sched_process_exit"
    switch, sleep, end = (Event(f"sched:{name}", "identifier ip tid time cpu period raw", type=2,
                                config=number, period=1) for number, name in enumerate(names))
    rec = Recording(switch, sleep, end, order=order)
    rec.features[1] = tracing_data("sched", *(
        trace_format(name, number, [("pid_t pid", 12, 4)], '""')
        for number, name in enumerate(names)), order=order)
    for time, event, pid, about in [(1, switch, 7, 0), (2, switch, 8, 0), (3, sleep, 8, 7),
                                    (4, end, 8, 0), (5, sleep, 7, 8)]:
        rec.sample(pid, 0x100 * time, time=time * 10**9, event=event, period=time * 11,
                   raw=rec.pack("12xi", about))
    rec.write(lab.dir / "raw.data")
    lab.perfsym("inject", "-s", "-i", "raw.data", "-o", "perf.data")
    assert lab.perfsym("script", "-F", "tid,time,period,event,ip").stdout.split() == [
        "7", "3.000000:", "33", "sched:sched_switch:", "100"]


def test_a_long_wait_does_not_make_a_real_change_look_like_noise(program):
    for name, hot in ("old", 500), ("new", 200):
        story = Story(program)
        story.switch(0)
        for time in range(1, hot + 1):
            story.sample(time, "hot")
        story.leave(hot, "cold")
        story.switch(hot + 5000)
        story.rec.write(program.lab.dir / name)
    text = program.lab.perfsym("diff", "--absolute", "--clock", "wall", "old", "new").stdout
    changes = {row[-1]: row[2] for row in map(str.split, text.splitlines()) if len(row) == 8}
    assert (changes["hot"], changes["cold"]) == ("-300.00", "+0.00~")


def test_a_clock_that_outruns_the_switch_records_adds_little(program):
    """The thread lives for 200 ms and runs for half of that, but is sampled for all of it."""
    story = Story(program)
    for time in range(0, 200, 2):
        story.switch(time)
        story.sample(time + 1, "hot", period=2 * MS)
        story.switch(time + 1, OUT)
    story.switch(200)
    found = story.times("--clock", "wall")
    assert found[TOO_SHORT] == 100 and 100 <= found["hot"] <= 100 + 9 * 2
