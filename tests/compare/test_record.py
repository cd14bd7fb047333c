"""Holds the attrs that `record` builds against the newest perf's.

Events that this machine has are recorded by both. For hardware, both read a sysfs fixture, and
perf's attrs are the first that `perf record -vv` tries, whatever the kernel then says.
"""
import re

import pytest

from support.live import need_recording
from support.peers import newest_perf
from support.sysfs import Sysfs, parse_attrs, planned_attrs


@pytest.fixture(scope="module")
def perf():
    return newest_perf()


def comparable(attr):
    """We write the smallest attr that holds the fields, and always sample the time."""
    fields = {name: value for name, value in attr.items() if name != "size" and value != "0"}
    fields["sample_type"] = set(fields["sample_type"].split("|")) | {"TIME"}
    return fields


@pytest.mark.parametrize("options", [
    "-e cpu-clock", "-e cpu-clock -a", "-e cpu-clock -C 0 -g", "-e cs -g --call-graph dwarf",
    "-e cpu-clock,page-faults -c 1000", "-e {cpu-clock,faults}:S", "-e {cpu-clock,faults}:u",
    "-e cs -D 1", "-e sched:sched_switch -e cpu-clock:k --switch-events", "-e mem:0x1000:rw",
    "-d -W -k mono --namespaces -e cpu-clock/period=100000,name=x,call-graph=fp/uppH",
    "-e cs --per-thread", "-e cs -i -s --all-cgroups -R", "-e cs -I --user-regs=sp --sample-cpu",
    "-e cs -g --user-callchains --no-buildid-mmap", "-e cs --all-user -c 5 -P --no-buffering",
    "-e cs --call-graph fp,20 --sample-identifier --data-mmap --code-page-size"])
def test_recorded_attrs(lab, perf, options):
    need_recording("-a", "-e", "sched:sched_switch")
    lab.run(perf, "record", "-N", "-o", "theirs", *options.split(), "true")
    lab.perfsym("record", "-N", "-o", "ours", *options.split(), "true")
    theirs, ours = ([(name, comparable(attr)) for name, attr in
                     parse_attrs(lab.run(perf, "evlist", "-v", "-i", path).stdout)]
                    for path in ("theirs", "ours"))
    assert ours == theirs and ours


def attempts(said):
    # On a hybrid CPU perf probes the kernel in the middle of printing an attr.
    said = re.sub(r"-+\nperf_event_attr:\n(  .*\n)+-+\n"
                  r"sys_perf_event_open: pid 0  cpu -1.*\n(sys_perf_event_open.*\n)*", "", said)
    blocks = re.findall(r"^perf_event_attr:\n((?:  .*\n)+)", said, re.M)
    blocks = (block if "  type " in block else "  type 0\n" + block for block in blocks)
    lines = (re.sub(r"  (\{.*?\}|\w+) +(.*)\n", r"\1: \2, ", block)[:-2] for block in blocks)
    return [attr for line in lines for _, attr in parse_attrs(f"event: {line}")]


@pytest.mark.parametrize("machine, options", [("intel", options) for options in [
    "", "-e cycles:upp", "-e cache-misses:kH -c 1000", "-e branch-misses -g", "-e r1a8:u",
    "-e L1-dcache-load-misses", "-e LLC-stores:I", "-e cpu/event=0xa8,umask=1,inv,cmask=2/",
    "-e cpu/mem-loads/P -d -W", "-e mem-loads", "-e cycles:u -j any,u",
    "-e cycles -c 2003 -b", "-e cycles -j any_call,save_type,k", "-e cycles --call-graph lbr",
    "-e {cycles,instructions}:SD", "-e cpu/event=0x3c,period=7,call-graph=fp,max-stack=9/"]] + [
    ("hybrid", "-e cpu_atom/mem-loads/"), ("hybrid", "-e cpu_core/r1a/u")])
def test_attrs_for_hardware(lab, perf, machine, options):
    getattr(Sysfs(lab), machine)()
    (_, ours), *_ = planned_attrs(lab, *options.split())
    said = lab.run(perf, "record", "-vv", "-N", "-o", "theirs", *options.split(), "true",
                   check=False).stderr
    theirs = next(attr for attr in attempts(said)
                  if "LOST" in attr.get("read_format", "") and attr["type"] != "1")
    assert comparable(ours) == comparable(theirs)
