"""Generated code, named from perf maps and jitdumps."""
import os
import re
import subprocess
import time
from pathlib import Path

import pytest

from support.jitdump import V8_MARK, JitDump
from support.perfdata import Event, Recording

CODE = 0x50000000
NOBODY = 65534
SECOND = 10**9
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can give files away")


def names(lab, recording, *options):
    return [line.split(None, 1)[1] for line in lab.script(recording, "-F", "ip,sym", *options)]


def warnings(lab):
    return lab.perfsym("script").stderr


def sampled(pid, *offsets):
    recording = Recording(hostname=None, release=None, arch=None)
    recording.mmap(pid, CODE, 0x10000, "//anon")
    for offset in offsets:
        recording.sample(pid, CODE + offset)
    return recording


@pytest.fixture
def write_map():
    """Writes /tmp/perf-PID.map; by default for a pid above any that the kernel gives out."""
    paths = []

    def write(text, pid=2**22 + os.getpid()):
        paths.append(Path(f"/tmp/perf-{pid}.map"))
        paths[-1].write_bytes(text.encode())
        return pid, paths[-1]

    yield write
    for path in paths:
        path.unlink(missing_ok=True)


def test_map_as_people_write_it(lab, write_map):
    pid, _ = write_map(f"\ufeff{CODE:x} 10 void a.B.c(int, long)\r\n\r\nnonsense\n"
                       f"0x{CODE + 16:016X}\t0x10  second \n{CODE + 48:x} 8 no newline")
    assert names(lab, sampled(pid, 15, 16, 32, 48)) \
        == ["void a.B.c(int, long)", "second", "[unknown]", "no newline"]
    assert f"perf-{pid}.map:3: " in warnings(lab)
    assert lab.script(sampled(pid, 5), "-F", "ip,sym,symoff,dso") \
        == [f"{CODE + 5:x} void a.B.c(int, long)+0x5 (/tmp/perf-{pid}.map)"]


def test_overlapping_entries_are_ambiguous(lab, write_map):
    pid, _ = write_map(f"{CODE + 16:x} 10 old\n{CODE:x} 100 new\n{CODE + 32:x} 4 newest\n"
                       + f"{CODE + 512:x} 4 twice\n" * 2)
    assert names(lab, sampled(pid, 0, 64, 512)) == ["new", "new", "twice"]
    assert "ambiguous" not in warnings(lab)
    assert names(lab, sampled(pid, 16, 32)) == ["new", "newest"]
    assert warnings(lab).count("ambiguous") == 1


def test_more_overlapping_entries_than_are_compared(lab, write_map):
    pid, _ = write_map(f"{CODE + 16:x} 100 old\n" * 5000 + f"{CODE:x} 200 new\n")
    names(lab, sampled(pid, 32))
    assert "ambiguous" in warnings(lab)


def test_map_older_than_the_process(lab, write_map):
    pid, path = write_map(f"{CODE:x} 10 stale\n")
    os.utime(path, (1e9, 1e9))
    assert names(lab, sampled(pid, 0)) == ["[unknown]"]
    assert "older than the process" in warnings(lab)
    assert names(lab, sampled(pid, 0), "--trust-paths") == ["stale"]


def test_the_time_of_perfs_summed_waits_does_not_date_a_process(lab, write_map):
    pid, path = write_map(f"{CODE:x} 10 early\n")
    os.utime(path, (time.time() - 60,) * 2)
    recording = Recording()
    recording.mmap(pid, CODE, 0x10000, "//anon")
    recording.sample(pid, CODE)
    recording.features[21] = recording.words([SECOND, 0xffffffff00000000])
    assert names(lab, recording) == ["early"]


@as_root
def test_map_of_another_user(lab, write_map):
    pid, path = write_map(f"{CODE:x} 10 planted\n")
    os.chown(path, NOBODY, NOBODY)
    assert names(lab, sampled(pid, 0)) == ["[unknown]"]
    assert names(lab, sampled(pid, 0), "--trust-paths") == ["planted"]


@pytest.fixture
def start():
    """Starts a command that prints a line when it is ready, and then waits for its input to end."""
    children = []

    def run(*command, **options):
        children.append(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                         **options))
        if not children[-1].stdout.readline():
            pytest.skip(f"{command[0]} is not allowed here")
        return children[-1].pid

    yield run
    for child in children:
        child.communicate()


@as_root
def test_map_of_a_running_service(lab, write_map, start):
    pid = start("sh", "-c", "echo; cat", user=NOBODY, cwd="/")
    _, path = write_map(f"{CODE:x} 10 service\n", pid)
    os.chown(path, NOBODY, NOBODY)
    assert names(lab, sampled(pid, 0)) == ["service"]
    os.chown(path, NOBODY - 1, NOBODY)
    assert names(lab, sampled(pid, 0)) == ["[unknown]"]


def test_map_of_a_later_process(lab, write_map, start):
    recorded = time.time() - 5
    pid, _ = write_map(f"{CODE:x} 10 later\n", start("sh", "-c", "echo; cat"))
    os.utime(f"/tmp/perf-{pid}.map", (time.time() + 1,) * 2)
    sampled(pid, 0).write(lab.dir / "perf.data")
    os.utime(lab.dir / "perf.data", (recorded, recorded))
    assert lab.perfsym("script", "-F", "ip,sym").stdout.split() == [f"{CODE:x}", "[unknown]"]
    assert "later" in lab.perfsym("script", "-F", "ip,sym", "--trust-paths").stdout


@as_root
def test_map_in_a_container(lab, start):
    lab.need("unshare")
    outer = start("unshare", "--mount", "--pid", "--fork", "sh", "-c",
                  f"mount -t tmpfs none /tmp && echo {CODE:x} 10 inside >/tmp/perf-$$.map"
                  " && echo && exec cat")
    pid = int(lab.run("ps", "-o", "pid=", "--ppid", outer).stdout)
    assert names(lab, sampled(pid, 0)) == ["inside"]


def test_map_under_symfs(lab):
    (lab.dir / "tmp").mkdir()
    (lab.dir / "tmp/perf-5.map").write_text(f"{CODE:x} 10 brought\n")
    assert names(lab, sampled(5, 0), "--symfs", lab.dir) == ["brought"]


def test_forked_child_has_both_maps_until_exec(lab, write_map):
    parent, _ = write_map(f"{CODE:x} 10 inherited\n{CODE + 16:x} 10 parents\n")
    child, _ = write_map(f"{CODE + 16:x} 10 childs\n", parent + 2**22)
    recording = sampled(parent)
    recording.fork(child, parent)
    for pid, offset in (child, 0), (child, 16), (parent, 16):
        recording.sample(pid, CODE + offset)
    recording.comm(child, "other", exec=True)
    recording.mmap(child, CODE, 0x10000, "//anon")
    recording.sample(child, CODE)
    assert names(lab, recording) == ["inherited", "childs", "parents", "[unknown]"]


def dumped(lab, dump, samples=(), clock="use_clockid", **options):
    """A recording that maps the dump after one second; `samples` are (second, offset) pairs."""
    recording = Recording(Event(flags=f"sample_id_all {clock}", clockid=1), order=dump.order,
                          **options)
    recording.mmap(9, CODE, 0x10000, "//anon", time=SECOND)
    recording.mmap(9, 0x1000, 0x1000, dump.write(lab.dir / f"jit-{dump.pid}.dump"), time=SECOND)
    for second, offset in samples:
        recording.sample(9, CODE + offset, time=second * SECOND)
    return recording


def history(order="<", shift=0, **options):
    dump = JitDump(1, order, opened=SECOND + shift, **options)
    first = dump.load(3 * SECOND + shift, CODE, 16, "first")
    dump.move(5 * SECOND + shift, first, CODE, CODE + 64, 16)
    dump.load(7 * SECOND + shift, CODE, 32, "second")
    return dump


MOMENTS = [(2, 0), (4, 0), (4, 64), (6, 0), (6, 64), (8, 0), (8, 64)]
HISTORY = ["[unknown]", "first", "[unknown]", "[unknown]", "first", "second", "first"]


def injected(lab, *options):
    lab.perfsym("inject", "--jit", "-i", "perf.data", "-o", "injected")
    for dump in lab.dir.glob("*.dump"):
        dump.unlink()
    return lab.perfsym("script", "-i", "injected", *options).stdout


@pytest.mark.parametrize("order, arch, machine", [("<", "x86_64", 62), (">", "s390x", 22),
                                                  ("<", "x86_64", 3)])
def test_dump_by_time(lab, order, arch, machine):
    recording = dumped(lab, history(order, machine=machine), MOMENTS, arch=arch)
    assert names(lab, recording) == HISTORY
    assert "ambiguous" not in warnings(lab)
    # A mapping cannot be taken back, so there the old place keeps its name.
    assert injected(lab, "-F", "ip,sym").split()[1::2] == HISTORY[:3] + ["first"] + HISTORY[4:]


def test_dump_on_another_clock(lab):
    dump = history(shift=1000 * SECOND)
    assert names(lab, dumped(lab, dump, [(2, 64)], clock="")) == ["first"]
    assert names(lab, dumped(lab, dump, [(4, 0), (8, 0)], clock="")) == ["first", "second"]
    assert "ambiguous" in warnings(lab)
    assert injected(lab, "-F", "ip,sym").split()[1::2] == ["first", "second"]


def test_dump_that_counts_cycles(lab):
    recording = dumped(lab, history(shift=1000 * SECOND, cycles=True), MOMENTS, clock="")
    recording.records.insert(0, recording.framed(79, recording.words([4, 16, 2**64 - 10**12])))
    assert names(lab, recording) == HISTORY


def test_later_mappings_over_dumped_code(lab):
    recording = dumped(lab, history(), [(8, 0)])
    recording.mmap(9, CODE, 0x10000, "//anon")
    recording.sample(9, CODE)
    recording.mmap(9, CODE, 0x10000, "/no/such/library.so")
    recording.sample(9, CODE)
    assert names(lab, recording) == ["second", "second", "[unknown]"]
    assert injected(lab, "-F", "ip,sym").split()[1::2] == ["second", "second", "[unknown]"]


def test_forked_child_keeps_the_code_of_its_time(lab):
    dump = history()
    dump.load(7 * SECOND, CODE + 128, 16, "childs", pid=10)
    recording = dumped(lab, dump)
    recording.fork(10, 9, time=4 * SECOND)
    for pid, offset in (10, 0), (10, 128), (9, 0), (9, 128):
        recording.sample(pid, CODE + offset, time=8 * SECOND)
    assert names(lab, recording) == ["first", "childs", "second", "[unknown]"]


@pytest.mark.parametrize("padding, bias, file", [
    (0, 0, b"/src/app.js"), (V8_MARK, 0, b"/src/app.js"), (V8_MARK, 0x40, b"\1\2\0\0\0app.js")])
def test_line_tables(lab, padding, bias, file):
    dump = JitDump(9, padding=padding)
    dump.lines(CODE, [(bias, 10, file), (bias + 8, 12, b"\xff"), (bias + 16, 3, b"/lib/other.js")])
    dump.load(0, CODE, 128, "JS:*f /src/app.js:9:1")
    recording = dumped(lab, dump, [(2, 7), (2, 8), (2, 100)])
    lines = ["app.js:10", "app.js:12", "other.js:3"]
    assert lab.script(recording, "-F", "ip,srcline")[1::2] == lines
    assert injected(lab, "-F", "ip,srcline").split()[1::2] == lines


def test_cut_and_damaged_dumps(lab):
    dump = history()
    whole = dump.data
    dump.data = whole[:-5]
    assert names(lab, dumped(lab, dump, [(8, 64), (8, 0)])) == ["first", "[unknown]"]
    dump.data = whole.replace(dump.pack("QQ", 32, 2), dump.pack("QQ", 2**60, 2))
    assert names(lab, dumped(lab, dump, [(8, 64), (8, 0)])) == ["first", "[unknown]"]
    assert re.search(r"jit-1.dump: the record at offset 0x\w+ is damaged", warnings(lab))
    dump.data = b"something else" * 9
    assert names(lab, dumped(lab, dump, [(8, 64)])) == ["[unknown]"]
    assert "jit-1.dump: not a jitdump" in warnings(lab)


@pytest.mark.parametrize("damage", ["junk", "zeros", "a second header", "a cut load",
                                    "a cut load that claims much"])
def test_records_after_damage_still_name_code(lab, damage):
    dump, other = JitDump(1), JitDump(1)
    dump.load(SECOND, CODE, 16, "before")
    offset = len(dump.data)
    other.load(SECOND, CODE + 32, 10000 if "much" in damage else 70, "torn")
    dump.data += {"junk": b"\xfe" * 61, "zeros": bytes(50),
                  "a second header": other.data[:40]}.get(damage, other.data[40:98])
    skipped = len(dump.data) - offset
    dump.lines(CODE + 128, [(0, 7, b"after.py")])
    dump.load(SECOND, CODE + 128, 16, "after")
    dump.load(SECOND, CODE + 256, 64, "last")
    recording = dumped(lab, dump, [(2, 0), (2, 32), (2, 128), (2, 256)])
    assert names(lab, recording) == ["before", "[unknown]", "after", "last"]
    assert f"jit-1.dump: the record at offset {offset:#x} is damaged; skipped {skipped} " \
        in warnings(lab)
    assert "unnamed frames: the process's jitdump is damaged" in warnings(lab)
    assert lab.perfsym("script", "--strict", check=False).returncode
    assert "after.py:7" in lab.script(recording, "-F", "ip,srcline")


def test_damage_at_the_end_is_told_from_an_unfinished_dump(lab):
    dump = history()
    whole = dump.data
    for ending, is_damaged in (b"\xfe" * 64, True), (bytes(64), False), (whole[40:70], False):
        dump.data = whole + ending
        assert names(lab, dumped(lab, dump, [(8, 0)])) == ["second"]
        assert (f"offset {len(whole):#x} is damaged" in warnings(lab)) == is_damaged


def test_no_byte_of_a_dump_can_crash_a_reader(lab):
    dump = history(padding=V8_MARK)
    dump.lines(CODE, [(0x40, 1, b"a.js"), (0x48, 2, b"\xff")])
    dump.unwinding(bytes(8))
    dump.load(7 * SECOND, CODE, 16, "f a.js:1:1")
    recording = Recording()
    for pid in range(1, len(dump.data) + 1):
        path = lab.dir / f"jit-{pid}.dump"
        path.write_bytes(dump.data[:pid - 1] + b"\xfe" + dump.data[pid:])
        recording.mmap(pid, 0x1000, 0x1000, path)
        recording.sample(pid, CODE + 9, time=9 * SECOND)
    assert len(lab.script(recording, "-F", "tid,ip,sym,srcline")) >= len(dump.data)
    lab.perfsym("inject", "--jit", "-i", "perf.data", "-o", "injected")


def test_inject_writes_only_near_its_output(lab):
    dumped(lab, history(), MOMENTS).write(lab.dir / "perf.data")
    (lab.dir / "out").mkdir()
    lab.perfsym("inject", "--jit", "-i", "perf.data", "-o", "out/new")
    assert sorted(str(path.relative_to(lab.dir)) for path in lab.dir.rglob("*.so")) \
        == ["out/new.jit/jitted-9-1.so", "out/new.jit/jitted-9-2.so"]
    assert lab.perfsym("buildid-list", "-i", "out/new").stdout.count("jitted-9-") == 2


def test_inject_to_a_descriptor_puts_its_files_here(lab):
    dumped(lab, history("<"), MOMENTS).write(lab.dir / "perf.data")
    lab.sh("$PERFSYM inject --jit -i perf.data -o /dev/fd/3 3>injected")
    assert list(lab.dir.rglob("jitted-*.so"))
