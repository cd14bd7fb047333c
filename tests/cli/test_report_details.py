"""The keys and options of `report` that look beyond the sampled code, and its neighbours."""
import pytest

from support.perfdata import Event, Recording
from support.profiles import CHAINS, Profile, build_program

SELF = "--no-children -g none"
MS = 10**6
SWITCH, CGROUP, OUT = 14, 19, 1 << 13
COMMAND_LINE = 11
L1_HIT, L3_MISS = 0x68100142, 0x68100882


@pytest.fixture(scope="module")
def program(module_lab):
    return build_program(module_lab)


@pytest.fixture
def nested(program):
    profile = Profile(program, Event(fields=CHAINS))
    profile.add("main parse load hash", 3)
    profile.add("main store hash", 1)
    return profile


def test_slices_of_time(lab, program):
    profile = Profile(program, Event(fields=CHAINS))
    for milliseconds, name in (5070, "load"), (5099, "load"), (5100, "load"), (5260, "hash"):
        profile.add(name, time=milliseconds * MS)
    options = f"{SELF} -F time,sample,sym"
    assert profile.rows(lab, options) == [
        "5.000000 2 [.] load", "5.100000 1 [.] load", "5.200000 1 [.] hash"]
    assert profile.rows(lab, f"{options} --reltime --time-quantum 50ms") == [
        "0.000000 3 [.] load", "0.150000 1 [.] hash"]
    assert profile.rows(lab, f"{options} --reltime --time 0.1, --ns") == ["0.100000000 1 [.] hash"]


@pytest.mark.parametrize("options, complaint", [
    ("--time-quantum 0ms", "above 0"), ("--time-quantum 1.5s", "whole number"),
    ("-p (", "regular expression"), ("--latency", "no context switches"),
    ("--mem-mode", "no memory accesses"),
])
def test_refusals(lab, nested, options, complaint):
    nested.write(lab)
    done = lab.perfsym("report", *options.split(), check=False)
    assert done.returncode and complaint in done.stderr


def test_parents(lab, nested):
    assert nested.rows(lab, f"{SELF} -s sym -p ^pa") == [
        "75.00% [.] hash parse", "25.00% [.] hash [other]"]
    assert nested.rows(lab, f"{SELF} -s sym -p ^st -x") == ["25.00% [.] hash store"]


def test_ignored_callees_count_as_their_caller(lab, nested):
    assert nested.rows(lab, f"{SELF} -s sym --ignore-callees parse|load") == [
        "75.00% [.] parse", "25.00% [.] hash"]
    assert "100.00% 0.00% [.] main" in nested.rows(lab, "-g none -s sym --ignore-callees parse")


def test_children_are_of_all_samples_under_a_filter(lab, nested):
    assert nested.rows(lab, "-g none -s sym -S main,load") == [
        "100.00% 0.00% [.] main", "75.00% 0.00% [.] load"]


def test_offsets_in_a_program_at_a_fixed_address(lab):
    profile = Profile(build_program(lab, flags="-O0 -no-pie")).add("main+9 hash+4")
    assert profile.rows(lab, "-g none -s symoff") == [
        "100.00% 100.00% [.] hash+0x4", "100.00% 0.00% [.] main+0x9"]


def test_part_of_a_name_filters_every_event(lab, program):
    events = [Event(name, fields=CHAINS) for name in ("first", "second")]
    profile = Profile(program, *events)
    for event in events:
        profile.add("hash", 2, event=event).add("load", 3, event=event)
    options = f"{SELF} -s sym --percentage relative has"
    assert profile.rows(lab, options) == ["100.00% [.] hash"] * 2
    assert profile.report(lab, options).count("# Samples: 2 ") == 2


def test_max_stack_keeps_the_nearest_callers(lab, nested):
    assert nested.rows(lab, "-g none -s sym --max-stack 2") == [
        "100.00% 100.00% [.] hash", "75.00% 0.00% [.] load", "25.00% 0.00% [.] store"]


def test_children_in_a_hierarchy(lab, nested):
    rows = nested.rows(lab, "-g none -H -s comm,sym")
    assert rows[0] == "100.00% 100.00% app" and "75.00% 0.00% [.] parse" in rows


def test_latency_divides_by_the_running_threads(lab, program):
    profile = Profile(program, Event(fields=CHAINS, flags="sample_id_all context_switch"))
    profile.add("load", 2, period=100)
    profile.recording.kernel_record(SWITCH, b"", pid=10, tid=11)
    profile.add("hash", 6, period=100)
    profile.recording.kernel_record(SWITCH, b"", misc=OUT, pid=10, tid=11)
    profile.add("load", 2, period=100)
    assert profile.rows(lab, f"{SELF} --latency -s sym,parallelism") == [
        "57.14% 40.00% [.] load 1", "42.86% 60.00% [.] hash 2"]
    assert profile.rows(lab, f"{SELF} -s sym --parallelism 2-4") == ["60.00% [.] hash"]
    recording = profile.recording
    recording.features[COMMAND_LINE] = recording.pack("I", 1) + recording.string("--latency")
    assert profile.rows(lab, f"{SELF} -s sym") == [
        "60.00% 42.86% [.] hash", "40.00% 57.14% [.] load"]


def test_cgroups(lab, program):
    profile = Profile(program, Event(fields=CHAINS + " cgroup"))
    profile.recording.kernel_record(CGROUP, profile.recording.words([5]) + b"/web\0\0\0\0")
    profile.add("load", 3, cgroup=5)
    profile.add("load", 1, cgroup=6)
    assert profile.rows(lab, f"{SELF} -s cgroup") == ["75.00% /web", "25.00% unknown"]


def test_memory_accesses(lab, program):
    profile = Profile(program, Event(fields=CHAINS + " addr weight data_src"))
    profile.add("load", 2, addr=0x5008, weight=5, data_src=L1_HIT)
    profile.add("load", 1, addr=0x5030, weight=90, data_src=L3_MISS)
    assert profile.rows(lab, "-g none --mem-mode -s mem,weight") == [
        "90.00% L3 miss 90", "10.00% L1 hit 10"]
    assert profile.rows(lab, f"{SELF} -F sample,weight1,dcacheline") == [
        "3 33.3 [X] 0x0000000000005000"]


def test_tasks_and_their_mappings(lab):
    recording = Recording(Event())
    recording.comm(10, "shell")
    recording.mmap(10, 0x1000, 0x3000, "/a")
    recording.fork(20, 10)
    recording.mmap(20, 0x1000, 0x1000, "/b")
    recording.fork(15, 10)
    recording.comm(15, "tool", exec=True)
    recording.exit(20)
    recording.write(lab.dir / "perf.data")
    lines = lab.perfsym("report", "--mmaps").stdout.splitlines()
    assert [" ".join(line.split()) for line in lines[1:]] == [
        "0 0 -1 |swapper", "10 10 -1 | shell", "1000-4000 r-xp 00000000 /a", "15 15 10 | tool",
        "20 20 10 | shell", "1000-2000 r-xp 00000000 /b", "2000-4000 r-xp 00001000 /a"]
    assert lab.perfsym("report", "--tasks").stdout.splitlines() == [
        line for line in lines if "r-xp" not in line]


def test_a_dump_ends_with_the_counts(lab, nested):
    nested.write(lab)
    text = lab.perfsym("report", "-D").stdout
    assert text.count("PERF_RECORD_SAMPLE") == 4 and text.split()[-3:] == ["SAMPLE", "events:", "4"]


def test_each_event_gets_its_file_beside_the_input(lab):
    events = [Event(name, fields="identifier ip tid time", ids=[number])
              for number, name in enumerate(["../a/", "b"], 1)]
    recording = Recording(*events)
    for number in range(5):
        recording.sample(7, 0x10 + number, event=events[number % 2])
    recording.write(lab.dir / "perf.data")
    assert not lab.perfsym("script", "-F", "ip", "--per-event-dump").stdout
    assert (lab.dir / "perf.data..._a_.dump").read_text().split() == ["10", "12", "14"]
    assert (lab.dir / "perf.data.b.dump").read_text().split() == ["11", "13"]


def test_unwind_style_is_not_passed_over_in_silence(lab, nested):
    nested.write(lab)
    assert "no effect" in lab.perfsym("script", "--unwind-style", "libdw").stderr
    assert lab.perfsym("script", "--unwind-style", "other", check=False).returncode


@pytest.mark.parametrize("options, load", [
    ("", "25.00% +25.00% +50.00%"), ("--compute ratio", "25.00% 2.000000 3.000000"),
    ("--compute wdiff:1,2", "25.00% 3 5"),
])
def test_diff_of_three(lab, program, options, load):
    for count in 1, 2, 3:
        profile = Profile(program, Event(fields=CHAINS))
        profile.add("load", count)
        profile.add("hash", 4 - count)
        profile.write(lab)
        (lab.dir / "perf.data").rename(lab.dir / str(count))
    text = lab.perfsym("diff", *options.split(), "1", "2", "3").stdout
    assert f"{load} app [.] load" in [" ".join(line.split()) for line in text.splitlines()]
