"""What `script`, `evlist` and `report --stats` say about records other than samples."""
import os

import pytest

from support.kernel import TEXT, KernelRecording, kallsyms, save
from support.perfdata import READ_GROUP, READ_ID, USER, Event, Recording, padded


def output(lab, rec, *command, **how):
    rec.write(lab.dir / "perf.data")
    return lab.perfsym(*command, **how).stdout


def side_records():
    rec = Recording(Event(fields="ip tid time cpu cgroup"))
    rec.comm(7, "app", exec=True)
    rec.fork(8, 7)
    rec.mmap(7, 0x1000, 0x2000, "/a", device=(254, 0), inode=12, generation=3)
    rec.mmap(7, 0x4000, 0x1000, "/b", offset=0x1000, build_id=b"\xab\xcd", protection=3, flags=1)
    rec.mmap(7, 0x5000, 0x1000, "/c", version=1)
    rec.kernel_record(14, b"", misc=3 << 13, pid=7)
    rec.kernel_record(15, rec.pack("ii", 8, 9), pid=7)
    rec.kernel_record(16, rec.pack("ii", 7, 7) + rec.words([2, 4, 0xf0, 4, 0xf1]), pid=7)
    rec.kernel_record(19, rec.words([5]) + padded("/jobs"), pid=7)
    rec.kernel_record(2, rec.words([100, 42]), pid=7)
    rec.ksymbol(0xffff1000, 64, "bpf_prog_1_f", pid=7)
    rec.kernel_record(18, rec.pack("HHI8x", 1, 0, 33), pid=7)
    rec.exit(8, 7)
    return rec


@pytest.mark.parametrize("kind, expected", [
    ("task", ["COMM exec: app:7/7", "FORK(8:8):(7:7)", "EXIT(8:8):(7:7)"]),
    ("mmap", ["MMAP2 7/7: [0x1000(0x2000) @ 0 fe:00 12 3]: r-xp /a",
              "MMAP2 7/7: [0x4000(0x1000) @ 0x1000 <abcd>]: rw-s /b",
              "MMAP 7/7: [0x5000(0x1000) @ 0]: x /c"]),
    ("switch", ["SWITCH OUT preempt", "SWITCH_CPU_WIDE IN           prev pid/tid:     8/9    "]),
    ("namespace", ["NAMESPACES 7/7 - nr_namespaces: 2\n\t\t[0/net: 4/0xf0, 1/uts: 4/0xf1]"]),
    ("cgroup", ["CGROUP cgroup: 5 /jobs"]),
    ("lost", ["LOST lost 42"]),
    ("bpf", ["KSYMBOL addr ffff1000 len 64 type 1 flags 0x0 name bpf_prog_1_f",
             "BPF_EVENT type 1, flags 0, id 33"]),
])
def test_side_records(lab, kind, expected):
    assert output(lab, side_records(), "script", "-F", "comm", f"--show-{kind}-events") == "".join(
        f"             app PERF_RECORD_{line}\n" for line in expected)


def test_cgroup_field(lab):
    rec = side_records()
    rec.sample(7, 1, cgroup=5)
    rec.sample(7, 1, cgroup=6)
    assert lab.script(rec, "-F", "cgroup") == ["/jobs", "unknown"]


def test_text_poke(lab):
    rec = KernelRecording()
    rec.poke(TEXT + 0x104, b"\x90\x90", b"\xeb\x05")
    assert output(lab, rec, "script", "-F", "tid", "--show-text-poke-events", "--kallsyms",
                  save(lab.dir / "kallsyms", kallsyms())) == (
        "      0 PERF_RECORD_TEXT_POKE ffffffff81000104 schedule+0x4 old len 2 new len 2\n"
        "            Old bytes: 90 90\n            New bytes: eb 05\n")


def test_d_selects_objects(lab):
    rec = Recording()
    for pid, path in (1, "/no/one"), (2, "/no/two"):
        rec.mmap(pid, 0x1000, 0x1000, path)
        rec.sample(pid, 0x1000)
    assert lab.script(rec, "-F", "tid", "-d", "two") == ["2"]


def test_rounds_keep_time_order(lab):
    rec = Recording()
    rec.sample(2, 1, time=20)
    rec.round()
    rec.sample(1, 1, time=10)
    rec.round()
    lines = lab.script(rec, "-F", "tid", "--show-round-events")
    assert [line for line in lines if line.isdigit()] == ["1", "2"]
    assert lines.count("PERF_RECORD_FINISHED_ROUND") == 2


@pytest.mark.parametrize("options", [["-D"], ["--show-namespace-events", "--show-cgroup-events"]])
def test_a_malformed_side_record_costs_no_sample(lab, options):
    rec = Recording()
    rec.sample(1, 1)
    rec.kernel_record(16, rec.pack("ii", 7, 7) + rec.words([2**60]), pid=7)
    rec.sample(2, 1)
    rec.write(lab.dir / "perf.data")
    done = lab.perfsym("script", "-F", "tid", *options, check=False)
    assert done.returncode == 255 and "perf.data" in done.stderr and "offset" in done.stderr
    assert [line.strip() for line in done.stdout.splitlines() if line.strip().isdigit()] == [
        "1", "2"]


def test_dump(lab):
    rec = Recording(Event(fields="ip tid time callchain"))
    rec.sample(7, 0x41, callchain=[USER, 0x41], time=9)
    assert output(lab, rec, "script", "-D", "-F", "tid") == """
0x100@perf.data [0x38]: event: 9
.
. ... raw event: size 56 bytes
.  0000:  09 00 00 00 02 00 38 00 41 00 00 00 00 00 00 00  ......8.A.......
.  0010:  07 00 00 00 07 00 00 00 09 00 00 00 00 00 00 00  ................
.  0020:  02 00 00 00 00 00 00 00 00 fe ff ff ff ff ff ff  ................
.  0030:  41 00 00 00 00 00 00 00                          A.......\x20\x20\x20\x20\x20\x20\x20\x20

9 0x100 [0x38]: PERF_RECORD_SAMPLE(IP, 0x2): 7/7: 0x41 period: 1000 addr: 0
... FP chain: nr:2
.....  0: fffffffffffffe00 (PERF_CONTEXT_USER)
.....  1: 0000000000000041
 ... thread: :7:7
 ...... dso: <not found>
      7\x20
"""


def group():
    fields = "identifier ip tid time read"
    rec = Recording(Event("a", fields, read_format=READ_GROUP | READ_ID),
                    Event("b", fields, type=9, read_format=READ_GROUP | READ_ID))
    rec.features[16] = rec.pack("II", 1, 9) + rec.string("gizmo")
    rec.features[17] = rec.pack("I", 1) + rec.string("{anon_group}") + rec.pack("II", 0, 2)
    rec.sample(7, 1, read=[(10, 100), (5, 101)])
    rec.sample(7, 1, read=[(20, 100), (5, 101)])
    rec.round()
    return rec


def test_evlist(lab):
    assert output(lab, group(), "evlist", "-g") == "{a,b}\n"
    assert output(lab, group(), "evlist", "-F").startswith("a: sample_period=1000\nb: ")


def test_evlist_names_the_recorded_machines_pmus(lab):
    assert output(lab, group(), "evlist", "-v").splitlines()[1] == (
        "b: type: 9 (gizmo), size: 128, config: 0, { sample_period, sample_freq }: 1000, "
        "sample_type: IP|TID|TIME|READ|IDENTIFIER, read_format: ID|GROUP, sample_id_all: 1")


def test_stats(lab):
    rec = group()
    rec.raw_record(99)
    assert output(lab, rec, "report", "--stats") == """
Aggregated stats:
               TOTAL events:          4
              SAMPLE events:          2  (50.0%)
      FINISHED_ROUND events:          1  (25.0%)
             UNKNOWN events:          1  (25.0%)
a stats:
              SAMPLE events:          2
b stats:
              SAMPLE events:          1
"""


@pytest.mark.parametrize("order", "<>")
def test_header(lab, order):
    rec = Recording(order=order)
    rec.features[7] = rec.pack("II", 2, 1)
    rec.features[11] = rec.pack("I", 2) + rec.string("perf") + rec.string("it's")
    rec.features[14] = rec.pack("IIQQ", 1, 0, 900, 300) + rec.string("0-1")
    rec.features[22] = rec.words([1, 1 << 27, 1, 0, 6, 6, 0b110111])
    rec.sample(7, 1)
    rec.write(lab.dir / "perf.data")
    os.utime(lab.dir / "perf.data", (0, 86400))
    short = lab.perfsym("script", "--header-only").stdout.splitlines()
    assert short[:2] == ["# ========", "# captured on    : Fri Jan  2 00:00:00 1970"]
    assert short[-2:] == ["# ========", "#"]
    assert {"# data offset    : 256", "# data size      : 40", "# hostname : test",
            "# nrcpus online : 1", "# nrcpus avail : 2", "# cmdline : perf it\\'s ",
            "# NUMA_TOPOLOGY info available, use -I to display"} <= set(short)
    full = lab.perfsym("script", "--header", "-I", "-F", "tid").stdout.splitlines()
    assert {"# node0 meminfo  : total = 900 kB, free = 300 kB", "#    0 [640M]: 0-2,4-5",
            "      7 "} <= set(full)


def test_header_of_a_pipe(lab):
    assert "# hostname : test\n" in lab.perfsym("script", "-i", "-", "--header-only",
                                                input=Recording().as_pipe()).stdout


def test_damaged_sections_are_named(lab):
    rec = Recording()
    for feature in (11, 13, 14, 16, 20, 22, 25, 26, 28, 30, 31, 32):
        rec.features[feature] = b"\xff" * 40
    rec.sample(7, 1)
    text = output(lab, rec, "script", "--header-only", "-I")
    assert "# CMDLINE info is unreadable\n" in text and len(text) < 2000
