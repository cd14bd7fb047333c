"""Every form of perf.data gives the samples that were put in, and damage loses no others."""
import os
import random
import signal
import subprocess

import pytest

from conftest import PERFSYM
from support.perfdata import (BRANCH_COUNTERS, BRANCH_HW_INDEX, FIELDS, KERNEL, READ_ENABLED,
                              READ_GROUP, READ_ID, READ_LOST, USER, USER_DEFERRED, Event,
                              Recording)

IPS = range(0x1000, 0x1000 + 300)


def simple(*events, **options):
    rec = Recording(*events, **options)
    rec.comm(7, "app")
    for ip in IPS:
        rec.sample(7, ip)
        if ip % 50 == 0:
            rec.round()
    return rec


def ips(done):
    return [int(line, 16) for line in done.stdout.split()]


def read(lab, data, **options):
    (lab.dir / "perf.data").write_bytes(data)
    return lab.perfsym("script", "-F", "ip", **options)


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("compression", [None, 81, 83])
@pytest.mark.parametrize("form", ["as_file", "as_pipe"])
def test_forms_from_a_path_and_from_a_pipe(lab, order, compression, form):
    rec = simple(order=order)
    if compression:
        rec.compress(compression, piece=101)
    data = getattr(rec, form)()
    assert ips(read(lab, data)) == list(IPS)
    assert ips(lab.perfsym("script", "-F", "ip", "-i", "-", input=data)) == list(IPS)


@pytest.mark.parametrize("order", "<>")
def test_first_magic(lab, order):
    assert ips(read(lab, simple(order=order).as_file(magic=b"PERFFILE"))) == list(IPS)


@pytest.mark.parametrize("size", [64, 72, 112, 144, 256])
def test_attrs_of_any_size(lab, size):
    rec = simple(Event(size=size))
    assert ips(read(lab, rec.as_file())) == ips(read(lab, rec.as_pipe())) == list(IPS)


def test_directory_parts_merge_by_time(lab):
    (lab.dir / "perf.data").mkdir()
    header = Recording()
    header.comm(7, "app", time=0)
    header.write(lab.dir / "perf.data/data")
    for number in range(12):
        part = Recording()
        for ip in IPS[number::12]:
            part.sample(7, ip, time=ip)
        if number % 2:
            part.compress()
        (lab.dir / f"perf.data/data.{number}").write_bytes(b"".join(part.records))
    assert lab.perfsym("script", "-F", "comm,ip").stdout.split() == [
        word for ip in IPS for word in ("app", f"{ip:x}")]


def directory(lab, numbers):
    path = lab.dir / "perf.data"
    path.mkdir()
    header = Recording()
    header.features[24] = header.words([1])
    header.write(path / "data")
    for number in numbers:
        part = Recording()
        part.sample(7, IPS[number])
        (path / f"data.{number}").write_bytes(b"".join(part.records))
    return path


@pytest.mark.parametrize("numbers, warning", [
    ([0, 1], ""), ([1, 2], "data.0 is missing"), ([0, 2], "data.1 is missing"),
    ([], "only the header")])
def test_missing_parts_of_a_directory(lab, numbers, warning):
    directory(lab, numbers)
    done = lab.perfsym("script", "-F", "ip")
    assert ips(done) == [IPS[number] for number in numbers]
    assert warning in done.stderr if warning else "perf.data" not in done.stderr


def test_a_directory_is_dated_by_its_newest_file(lab):
    path = directory(lab, [0, 1])
    for name, time in ("data", 10**9), ("data.0", 15 * 10**8), ("data.1", 10**9):
        os.utime(path / name, (time, time))
    header = lab.perfsym("script", "--header-only").stdout
    assert [line[-4:] for line in header.splitlines() if "captured on" in line] == ["2017"]


@pytest.mark.parametrize("order", "<>")
def test_every_field_leaves_the_later_ones_in_place(lab, order):
    event = Event(fields=" ".join(field for field in FIELDS if field != "weight"),
                  read_format=READ_ENABLED | READ_ID | READ_GROUP | READ_LOST, user_regs=0b101,
                  intr_regs=0b11, branch_type=BRANCH_HW_INDEX | BRANCH_COUNTERS, stack_size=16)
    rec = Recording(event, order=order)
    rec.sample(7, 0x1234, tid=8, cpu=3, time=5 * 10**9, read=[(77, 100)], callchain=[USER, 0x1234],
               raw=b"abcde", branches=[(1, 2), (3, 4)], regs=[5, 6], stack=b"x" * 16,
               intr_regs=[0xa, 0xb], weight_struct=9 | 1 << 32, phys_addr=0xf00, aux=b"y" * 8)
    assert lab.script(rec, "-G", "-F", "pid,tid,cpu,time,period,ip,weight,iregs,phys_addr") == [
        "7/8 [003] 5.000000: 77 9 1234 ABI:2 AX:0xa BX:0xb f00"]


@pytest.mark.parametrize("fields", ["ip tid time id", "identifier ip tid time"])
def test_samples_go_to_the_event_with_their_id(lab, fields):
    one, two = Event("one", fields), Event("two", fields, config=1)
    rec = Recording(one, two)
    for event in (two, one, Event("stray", fields, ids=[999]), two):
        rec.sample(7, 1, event=event)
    assert lab.script(rec, "-F", "event") == ["two:", "one:", "two:"]
    assert "1 samples that belong to no known event" in lab.perfsym("script").stderr


def test_group_read_gives_each_member_its_gain(lab):
    layout = dict(fields="ip tid time id read", read_format=READ_ID | READ_GROUP)
    rec = Recording(Event("leader", **layout), Event("member", config=1, **layout))
    for leader, member in ((10, 5), (30, 5), (31, 9)):
        rec.sample(7, 1, read=[(leader, 100), (member, 101)])
    assert lab.script(rec, "-F", "period,event") == [
        "10 leader:", "5 member:", "20 leader:", "1 leader:", "4 member:"]


def test_inherited_counters_are_kept_per_thread(lab):
    rec = Recording(Event(fields="ip tid time id read", read_format=READ_ID,
                          flags="sample_id_all inherit"))
    for tid, total in ((7, 100), (8, 10), (7, 150)):
        rec.sample(7, 1, tid=tid, read=[(total, 100)])
    assert lab.script(rec, "-F", "tid,period") == ["7 100", "8 10", "7 50"]


def test_deferred_call_chains(lab):
    rec = Recording(Event(fields="ip tid time callchain", flags="sample_id_all defer_callchain"))
    for tid, ip, cookie in ((7, 0xa1, 1), (7, 0xa2, 2), (8, 0xb1, 2), (7, 0xa3, 2)):
        rec.sample(tid, ip, mode="kernel", callchain=[KERNEL, ip, USER_DEFERRED, cookie])
    rec.deferred_callchain(7, 2, [0x10, 0x20])
    assert lab.script(rec, "-F", "tid,ip") == "7 a1 7 a2 10 20 7 a3 10 20 8 b1".split()


def test_unknown_records_and_features_are_skipped_and_counted(lab):
    rec = simple()
    rec.records[5:5] = [rec.framed(kind, b"x" * 16) for kind in (40, 200, 0x12345, 99)]
    rec.features[60] = b"news"
    done = read(lab, rec.as_file())
    assert ips(done) == list(IPS)
    assert "4 records of unknown types" in done.stderr and "1 feature sections" in done.stderr


@pytest.mark.parametrize("tail", [b"", b"\x09\0\0", b"\0" * 4096])
def test_killed_recording(lab, tail):
    done = read(lab, simple().as_file(finished=False) + tail)
    assert ips(done) == list(IPS)
    assert "unfinished" in done.stderr


@pytest.mark.parametrize("form", ["as_file", "as_pipe"])
def test_any_prefix_gives_a_prefix_of_the_samples(lab, form):
    rec = simple()
    data = getattr(rec, form)()
    samples = [record for record in rec.records if record[0] == 9]
    ends = [data.index(record) + len(record) for record in samples]
    for cut in random.Random(1).sample(range(len(data)), 25) + list(range(0, 300, 37)):
        done = read(lab, data[:cut], check=False)
        assert ips(done) == [ip for ip, end in zip(IPS, ends) if end <= cut]
        assert done.returncode == 0 or (cut < ends[0] and "perf.data" in done.stderr)


@pytest.mark.parametrize("garbage", [b"\0" * 40, b"\xff" * 40, b"\x09\0\0\0\0\0\x04\0" * 5])
def test_samples_around_damage_survive(lab, garbage):
    rec = simple()
    victim = rec.records[100]
    data = rec.as_file()
    done = read(lab, data.replace(victim, garbage), check=False)
    assert ips(done) == [ip for ip in IPS if rec.words([ip]) != victim[8:16]]
    assert done.returncode != 0
    assert f"perf.data: damaged at offset {data.index(victim):#x}" in done.stderr


@pytest.mark.parametrize("form", ["as_file", "as_pipe", "killed"])
def test_a_size_that_reaches_past_the_end_is_no_cut(lab, form):
    rec = simple()
    victim = rec.records[100]
    rec.records[100] = victim[:6] + rec.pack("H", 0x8000 | len(victim)) + victim[8:]
    data = rec.as_file(finished=False) if form == "killed" else getattr(rec, form)()
    done = read(lab, data, check=False)
    assert ips(done) == [ip for ip in IPS if rec.words([ip]) != victim[8:16]]
    assert done.returncode == 255
    assert f"damaged at offset {data.index(rec.records[100]):#x}" in done.stderr


@pytest.mark.parametrize("form", ["as_file", "as_pipe"])
def test_an_incomplete_compressed_block_is_reported(lab, form):
    rec, lost = simple(), simple()
    rec.compress()
    assert "break off" not in read(lab, getattr(rec, form)()).stderr
    lost.compress(piece=101)
    rec.records += lost.records[:3]
    data = getattr(rec, form)()
    done = read(lab, data)
    assert ips(done) == list(IPS)
    assert f"break off at offset {data.index(lost.records[0]):#x}" in done.stderr


def test_sample_with_an_impossible_count_is_reported(lab):
    rec = Recording(Event(fields="ip tid time callchain"))
    for ip in (1, 2, 3):
        rec.sample(7, ip)
    rec.records[1] = rec.records[1][:-8] + rec.words([2**61])
    data = rec.as_file()
    (lab.dir / "perf.data").write_bytes(data)
    done = lab.perfsym("script", "-G", "-F", "ip", check=False)
    assert ips(done) == [1, 3] and done.returncode != 0
    assert f"offset {data.index(rec.records[1]):#x}: this SAMPLE" in done.stderr


def test_recorders_closing_words_after_a_pipe(lab):
    assert ips(read(lab, simple().as_pipe() + b"[ perf record: Woken up 1 times ]\n")) == list(IPS)


@pytest.mark.parametrize("data", [b"", b"PERF", b"\x7fELF" + b"\0" * 200])
def test_other_files_are_refused(lab, data):
    done = read(lab, data, check=False)
    assert done.returncode != 0 and "perf.data: not a perf.data file" in done.stderr


def test_pipe_without_events_is_refused(lab):
    rec = Recording()
    rec.mmap(7, 0x1000, 0x1000, "/tmp/jit-7.dump")
    done = read(lab, rec.as_pipe()[:16] + b"".join(rec.records), check=False)
    assert done.returncode == 255 and "perf.data: no event is described" in done.stderr


def test_another_users_file_needs_force(lab):
    if os.geteuid():
        pytest.skip("only root can give a file away")
    os.chown(simple().write(lab.dir / "perf.data"), 12345, -1)
    assert "use -f" in lab.perfsym("script", check=False).stderr
    assert ips(lab.perfsym("script", "-f", "-F", "ip")) == list(IPS)


def test_zstd_bomb_is_refused(lab):
    rec = Recording()
    block = b"\x48" * 0x4848  # also a record: of an unknown type, 0x4848 bytes long
    frame = b"\x28\xb5\x2f\xfd\x00\x58"
    run = ((7 * len(block)) << 3 | 2).to_bytes(3, "little") + block[:1]
    rec.raw_record(81, frame + run * 16000)
    done = read(lab, rec.as_file(), check=False)
    assert done.returncode != 0 and "expand more than 10000 times" in done.stderr


def test_closed_pipe_ends_quietly(lab):
    rec = simple()
    rec.records *= 40
    rec.write(lab.dir / "perf.data")
    reading, writing = os.pipe()
    os.close(reading)
    for action, status in ("default", -signal.SIGPIPE), ("ignore", 0):
        done = subprocess.run(["env", f"--{action}-signal=PIPE", PERFSYM, "script", "-q"],
                              cwd=lab.dir, env=lab.env, stdin=subprocess.DEVNULL, stdout=writing,
                              stderr=subprocess.PIPE, timeout=120)
        assert (done.returncode, done.stderr) == (status, b"")
    os.close(writing)
    done = lab.sh("set +o pipefail; $PERFSYM script | head -n 1")
    assert done.stdout.count("\n") == 1 and done.stderr == ""
