"""Recordings of many blocks, which workers index side by side, or a thread reads ahead."""
import functools
import os
import random
import subprocess

import pytest

from conftest import PERFSYM
from support import crowds, live
from support.kernel import TEXT, KernelRecording, kallsyms
from support.perfdata import KERNEL, USER, Event, Recording
from support.programs import LOAD_ADDRESS, PID

CPUS, ROUNDS, SAMPLES_PER_RING = 12, 6, 50
BLOCK = 2 << 20


@functools.cache
def rings(decoys=False):
    """The records of several CPUs' ring buffers, and each sample's "comm tid ip" by time.

    With decoys, a sample's raw data holds whole samples, which mislead a guess at where a block's
    records begin.
    """
    event = Event(fields="ip tid time raw")
    filler = Recording(event)
    for _ in range(40):
        filler.sample(666, 0xbad, raw=bytes(4))
    raw = bytes(4) + (b"".join(filler.records) if decoys else bytes(1900))
    rec, chance, happenings = Recording(event), random.Random(1), []
    for turn in range(ROUNDS):
        for cpu in range(CPUS):
            time, tid = (turn + 1) * 10**6, PID + cpu
            for _ in range(SAMPLES_PER_RING):
                time += chance.choice([0, 1000, 7000, 19000])
                if chance.random() < 0.1:
                    tid = PID + chance.randrange(2 * CPUS)
                if chance.random() < 0.05:
                    name = f"name{len(happenings)}"
                    rec.comm(PID, name, tid=tid, time=time)
                    happenings.append((time, tid, name))
                rec.sample(PID, len(happenings), tid=tid, time=time, raw=raw)
                happenings.append((time, tid, len(happenings)))
        rec.round()
    names, expected = {}, []
    for _, tid, what in sorted(happenings, key=lambda happening: happening[0]):
        if isinstance(what, str):
            names[tid] = what
        else:
            expected.append(f"{names.get(tid, f':{tid}')} {tid} {what:x}")
    return event, rec.records, expected


def recording(decoys=False):
    event, records, expected = rings(decoys)
    rec = Recording(event)
    rec.records = list(records)
    return rec, expected


def lines(text):
    return [" ".join(line.split()) for line in text.splitlines()]


def script(lab, jobs, *arguments, **options):
    return lab.perfsym("script", "-F", "comm,tid,ip", "--jobs", jobs, *arguments, **options)


@pytest.mark.parametrize("decoys", [False, True])
def test_blocks_merge_into_time_order_with_the_state_of_each_moment(lab, decoys):
    rec, expected = recording(decoys)
    assert rec.write(lab.dir / "perf.data").stat().st_size > 2 * BLOCK
    for jobs in 1, 2, 8:
        assert lines(script(lab, jobs).stdout) == expected
    assert lines(script(lab, 3, env={"PERFSYM_BATCH_ITEMS": "3"}).stdout) == expected


@pytest.mark.parametrize("compressed", [False, True])
def test_streams_that_are_read_ahead(lab, compressed):
    rec, expected = recording()
    if compressed:
        rec.compress(piece=300)
    rec.write(lab.dir / "perf.data")
    assert lines(script(lab, 4).stdout) == expected
    assert lines(script(lab, 4, "-i", "-", input=rec.as_pipe()).stdout) == expected


def test_damage_in_a_later_block_loses_no_sample(lab):
    rec, expected = recording()
    rec.records.insert(len(rec.records) * 2 // 3, bytes(100))
    data = rec.as_file()
    (lab.dir / "perf.data").write_bytes(data)
    offset = data.index(rec.records[0]) + sum(map(len, rec.records[:len(rec.records) * 2 // 3]))
    done = script(lab, 4, check=False)
    assert done.returncode == 255 and "damaged at offset" in done.stderr
    assert abs(int(done.stderr.split("offset ")[1].split(":")[0], 16) - offset) < 4000
    assert lines(done.stdout) == expected


def test_an_event_that_a_pipe_defines_late(lab):
    first, late = (Event(name, fields="identifier ip tid time raw", config=config, ids=[config + 1])
                   for config, name in enumerate(["cpu-clock", "task-clock"]))
    rec = Recording(first)
    for event in first, late:
        if event is late:
            rec.raw_record(64, late.attr("<") + rec.words(late.ids))
        for _ in range(300):
            rec.sample(PID, 1, event=event, raw=bytes(4000))
    text = lab.perfsym("script", "-F", "event", "--jobs", 4, "-i", "-", input=rec.as_pipe()).stdout
    assert [word.split(":")[0] for word in text.split()] == [first.name] * 300 + [late.name] * 300


def test_a_silent_pipe_shows_its_rounds(lab):
    rec, expected = recording()
    rec.round()
    (lab.dir / "pipe.data").write_bytes(rec.as_pipe())
    reading, writing = os.pipe()
    with subprocess.Popen(["cat", "pipe.data"], cwd=lab.dir, stdout=writing), \
            subprocess.Popen([PERFSYM, "script", "-F", "comm,tid,ip", "--jobs", "2", "-i", "-"],
                             env=lab.env, stdin=reading, stdout=subprocess.PIPE,
                             text=True) as child:
        assert lines("".join(child.stdout.readline() for _ in expected)) == expected
        os.close(writing)
        assert child.wait(timeout=60) == 0
    os.close(reading)


@pytest.mark.parametrize("jobs", [1, 4])
def test_a_cut_behind_the_place_that_was_read(lab, jobs):
    rec = Recording()
    for ip in range(100_000):
        rec.sample(PID, ip, time=10**9 + ip % 50_000 * 2 + ip // 50_000)
    path = rec.write(lab.dir / "perf.data")
    child = subprocess.Popen([PERFSYM, "script", "-F", "ip,sym,dso", "--jobs", str(jobs)],
                             cwd=lab.dir, env=lab.env, bufsize=0, stdout=subprocess.PIPE,
                             stderr=subprocess.PIPE)
    first = child.stdout.read(1)
    live.wait_until_stalled(child.pid)
    os.truncate(path, path.stat().st_size * 7 // 8)
    rest, messages = child.communicate(timeout=60)
    assert child.returncode == 0 and messages.count(b"break off at offset") == 1
    ips = sorted(int(line.split()[0], 16) for line in (first + rest).splitlines())
    assert ips == list(range(len(ips))) and abs(len(ips) - 87_500) < 20


def test_a_file_that_is_cut_before_its_first_sample_fails(lab):
    rec = Recording()
    rec.comm(PID, "app")
    rec.sample(PID, 1)
    data = rec.as_file()
    offset = data.index(rec.records[1])
    (lab.dir / "perf.data").write_bytes(data[:offset + 12])
    for command in "script", "report":
        done = lab.perfsym(command, check=False)
        assert done.returncode == 255 and f"cut at offset {offset:#x}" in done.stderr


def test_samples_put_aside_for_a_loading_object_still_count(lab):
    rec, counts = crowds.begin(), {f"work{page}": 1000 + page for page in range(40)}
    for page, name in enumerate(counts):
        build_id = bytes([page + 1]) * 20
        crowds.map_page(rec, crowds.library(lab.dir / name, build_id=build_id, name=name), page,
                        build_id=build_id)
    for page, count in enumerate(counts.values()):
        address = LOAD_ADDRESS + page * crowds.PAGE
        rec.sample(PID, address, time=2 * 10**9)
        rec.records += rec.records[-1:] * (count - 1)
    rec.write(lab.dir / "perf.data")
    text = lab.perfsym("report", "--stdio", "-q", "-g", "none", "--no-children", "-F", "sample,sym",
                       "--jobs", 8).stdout
    assert {line.split()[-1]: int(line.split()[0]) for line in lines(text) if line} == counts


def with_late_kallsyms(lab, *arguments):
    """The kernel's symbols come only once all the workers have done what they can without them."""
    os.mkfifo(lab.dir / "kallsyms")
    with subprocess.Popen([PERFSYM, *arguments, "--kallsyms", "kallsyms"], cwd=lab.dir, text=True,
                          env=lab.env, stdout=subprocess.PIPE) as child:
        with open(lab.dir / "kallsyms", "w") as fifo:
            live.wait_until_stalled(child.pid)
            fifo.write(kallsyms())
        text = child.communicate(timeout=60)[0]
    assert child.returncode == 0
    return [line for line in lines(text) if line]


@pytest.mark.parametrize("jobs", ["2", "8"])
@pytest.mark.parametrize("command", ["script", "report"])
def test_running_ahead_of_the_kernel_s_symbols_changes_nothing(lab, command, jobs):
    rec, expected = KernelRecording(TEXT, fields="ip tid time callchain"), []
    for number in range(90_000):
        user = [0x1000 + number % 977, 0x5000]
        kernel = [TEXT + 0x108] * (number % 3 == 0 and number // 5000 % 2 == 0)
        rec.sample(PID, (kernel + user)[0], mode="kernel" if kernel else "user",
                   callchain=[KERNEL] * len(kernel) + kernel + [USER] + user)
        expected += [f"{ip:x} schedule" for ip in kernel] + [f"{ip:x} [unknown]" for ip in user]
    rec.write(lab.dir / "perf.data")
    if command == "script":
        assert with_late_kallsyms(lab, "script", "-qF", "ip,sym", "--jobs", jobs) == expected
        return
    rows = with_late_kallsyms(lab, "report", "--stdio", "-q", "-g", "none", "--no-children", "-F",
                              "sample,sym", "--jobs", jobs)
    assert rows[0] == f"{sum('schedule' in line for line in expected)} [k] schedule"
    assert sum(int(row.split()[0]) for row in rows) == 90_000
