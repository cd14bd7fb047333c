"""`data convert` and `kallsyms`."""
import json

from support.perfdata import Recording
from support.profiles import Profile, build_program

CLOCK_DATA = 29


def test_conversion_to_json(lab):
    profile = Profile(build_program(lab)).add("main parse load hash", 3).add("main store hash")
    command = ["data", "convert", *profile.write(lab), "--to-json", "out.json"]
    lab.perfsym(*command)
    samples = json.loads((lab.dir / "out.json").read_text())["samples"]
    assert [[frame["symbol"] for frame in sample["callchain"]] for sample in samples] == [
        ["hash", "load", "parse", "main"]] * 3 + [["hash", "store", "main"]]
    assert "--force" in lab.perfsym(*command, check=False).stderr
    assert lab.perfsym(*command[:-1], "perf.data", "-f", check=False).returncode


def test_conversion_with_records_and_wall_clock_times(lab):
    rec = Recording()
    rec.comm(7, 'a "name"', time=1000)
    rec.mmap(7, 0x1000, 0x2000, "/app", 0x3000, time=2000)
    rec.fork(8, 7, time=3000)
    rec.sample(8, 0x1234, time=4000)
    rec.write(lab.dir / "perf.data")
    command = "data convert --to-json - --all --tod".split()
    assert "record with -k" in lab.perfsym(*command, check=False).stderr
    rec.features[CLOCK_DATA] = rec.pack("IIQQ", 1, 1, 10**18, 500)
    rec.write(lab.dir / "perf.data")
    entries = json.loads(lab.perfsym(*command).stdout)["samples"]
    assert [entry.pop("timestamp") - 10**18 for entry in entries] == [500, 1500, 2500, 3500]
    assert entries == [
        {"pid": 7, "tid": 7, "record": "COMM", "comm": 'a "name"'},
        {"pid": 7, "tid": 7, "record": "MMAP2", "start": "0x1000", "end": "0x3000",
         "offset": "0x3000", "filename": "/app"},
        {"pid": 8, "tid": 8, "record": "FORK", "ppid": 7, "ptid": 7},
        {"pid": 8, "tid": 8, "comm": 'a "name"', "callchain": [{"ip": "0x1234"}]}]


def test_kallsyms(lab):
    (lab.dir / "symbols").write_text(
        "ffffffff81000000 T _text\nffffffff81000100 T first\nffffffff81000180 T _etext\n")
    assert lab.perfsym("kallsyms", "--kallsyms", "symbols", "first", "none").stdout == (
        "first: [kernel] [kernel.kallsyms] 0xffffffff81000100-0xffffffff81000180 "
        "(0xffffffff81000100-0xffffffff81000180)\nnone: not found\n")
