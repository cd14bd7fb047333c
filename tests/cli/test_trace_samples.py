"""What all kinds of trace share: the letters of --itrace, script's fields, and inject."""
import random

import pytest

from support.traces import bts, etm, pt, spe
from support.traces.fixtures import files_of, machine_fixture, script
from support.traces.programs import ARM64, X86_64, Machine, branches, instructions

machine, arm64 = machine_fixture(X86_64), machine_fixture(ARM64)


@pytest.fixture
def steps(machine):
    return machine.run()


@pytest.fixture
def recording(machine, steps):
    traced = pt.recording(machine, per_cpu=True)
    traced.start(7)
    data = pt.encode(steps, time=traced.now)
    traced.sample(7, steps[0].address, event=traced.events[1], time=traced.now + 500)
    traced.trace(data, 7)
    return traced


def synthesized(lab, recording, letters, fields="ip,sym", *more):
    lines = script(lab, recording, letters, "event," + fields, *more)
    return [line.split(" ", 1)[1] for line in lines if not line.startswith("dummy")]


def test_periods_and_skipping(lab, recording, steps):
    assert synthesized(lab, recording, "i7i") == instructions(steps)[6::7]
    assert synthesized(lab, recording, "i1is20") == instructions(steps)[20:]
    assert set(script(lab, recording, "i1is20", "period")) == {"1"}
    assert synthesized(lab, recording, "i0ns") == instructions(steps)
    times = [int(line.split()[0][2:-1])
             for line in script(lab, recording, "i300ns", "time,event", "--ns") if "instr" in line]
    assert len(times) == 4 and all(b - a >= 250 for a, b in zip(times, times[1:]))


def test_recorded_samples_keep_their_place_in_time(lab, recording):
    lines = script(lab, recording, "b", "time,event", "--ns")
    assert lines == sorted(lines) and 0 < ["dummy" in line for line in lines].index(True) < 50


def test_calls_and_returns(lab, recording):
    assert set(synthesized(lab, recording, "c", "flags")) == {"call", "syscall", "tr end async"}
    assert set(synthesized(lab, recording, "r", "flags")) == {"return", "sysret", "tr strt jmp"}


def test_instruction_bytes(lab, recording, steps):
    assert synthesized(lab, recording, "i1i", "insn,insnlen") == [
        f"ilen: {len(step.code)} insn: {step.code.hex(' ')}" for step in steps]
    assert script(lab, recording, "e", "insn") == [f"insn: {steps[0].code.hex(' ')}"]


def test_call_trace(lab, recording):
    recording.write(lab.dir / "perf.data")
    text = lab.perfsym("script", *files_of(recording.machine), "--call-trace").stdout
    calls = [line.split("\t")[1].rstrip() for line in text.splitlines() if "\t" in line]
    assert calls[:6] == ["    " * depth + name for depth, name in [
        (1, "work"), (2, "leaf"), (2, "k_entry"), (3, "k_syscall"), (4, "k_copy"), (4, "k_copy")]]


def test_call_chains_follow_a_thread_to_another_cpu(lab, machine, steps):
    cut = [step.function for step in steps].index("k_copy")
    recording = pt.recording(machine, per_cpu=True)
    recording.start(7, 0)
    recording.switch(7, False, cpu=1)
    start = recording.now
    recording.trace(pt.encode(steps[:cut], time=start), 7, 0)
    recording.trace(pt.encode(steps[cut:], time=start + 500, compress_returns=False), 7, 1)
    lines = script(lab, recording, "i1ig4", "cpu,ip,sym")
    assert [line.split()[1] for line in lines[lines.index("[001]") + 1:][:4]] == [
        "k_copy", "k_syscall", "k_entry", "work"]


@pytest.mark.parametrize("letters, message", [
    ("d", "'d' is not supported"), ("i5x", "the unit of a period"), ("g0", "from 1 to 1024"),
    ("s", "needs a number"), ("i99999999999999999ms", "too large")])
def test_bad_letters(lab, recording, letters, message):
    recording.write(lab.dir / "perf.data")
    assert message in lab.perfsym("script", f"--itrace={letters}", check=False).stderr


def test_pipe_and_cut_file(lab, recording, steps):
    options = [*files_of(recording.machine), "--itrace=i1i", "-F", "ip,sym"]
    whole = lab.script(recording, *options)
    assert len(whole) == len(steps) + 1
    (lab.dir / "killed.data").write_bytes(recording.as_file(finished=False))
    for done in (lab.perfsym("script", "-i", "-", *options, input=recording.as_pipe()),
                 lab.perfsym("script", "-i", "killed.data", *options)):
        assert [line.strip() for line in done.stdout.splitlines()] == whole


def test_output_is_the_same_for_any_number_of_jobs(lab, machine):
    machine = Machine(machine.arch, lab.dir, loops=500)
    steps = machine.run()
    recording = pt.recording(machine, per_cpu=True)
    for cpu in range(4):
        recording.start(7 + cpu, cpu)
    start = recording.now
    for cpu in range(4):
        recording.trace(pt.encode(steps, time=start + 3 * cpu), 7 + cpu, cpu, time=start + 10**6)
    one, *others = (script(lab, recording, "b", "time,tid,ip,addr", "--ns", "--jobs", jobs)
                    for jobs in (1, 2, 8))
    assert others == [one, one] and len(one) == 4 * (len(branches(steps)) + 2)
    assert one == sorted(one, key=lambda line: line.split()[1])


@pytest.mark.parametrize("kind", ["pt", "bts", "etm", "spe"])
def test_random_damage_is_survived(lab, machine, arm64, kind):
    module = {"pt": pt, "bts": bts, "etm": etm, "spe": spe}[kind]
    machine = arm64 if kind in ("etm", "spe") else machine
    steps, choices = machine.run(), random.Random(1)
    intact = module.encode(steps)
    if kind == "etm":
        intact = etm.frames(etm.trace_id(0), intact)
    recording = module.recording(machine)
    for tid in range(7, 11):
        recording.start(tid)
        for _ in range(50):
            recording.trace(bytes(choices.randrange(256) if choices.random() < .03 else byte
                                  for byte in intact), tid, flags=1)
    recording.start(11)
    recording.trace(intact, 11)
    assert any("trace error" in line for line in script(lab, recording, "i1ibel", "tid,ip"))
    assert script(lab, recording, "b", "tid,ip", "--tid", "11") == script(
        lab, undamaged(module, machine, intact), "b", "tid,ip")


def undamaged(module, machine, data):
    recording = module.recording(machine)
    recording.start(11)
    recording.trace(data, 11)
    return recording


@pytest.mark.parametrize("identifier", ["identifier", "id"])
@pytest.mark.parametrize("reader", ["perfsym", "perf"])
def test_inject_replaces_the_trace_by_samples(lab, arm64, identifier, reader):
    recording = etm.recording(arm64, per_cpu=True, identifier=identifier)
    pid = 2**22 + 7  # perf would look for the files in the mount namespace of a real one
    recording.start(pid)
    recording.trace(etm.frames(etm.trace_id(0), etm.encode(arm64.run(), pid)), pid)
    recording.exit(pid)
    fields = "comm,ip,sym,brstack"
    wanted = script(lab, recording, "i10il4", fields)
    lab.perfsym("inject", "-i", "perf.data", "-o", "out.data", "--itrace=i10il4",
                *files_of(arm64))
    assert "AUX" not in lab.perfsym("report", "--stats", "-i", "out.data").stdout
    if reader == "perf":
        lab.need("perf")
    text = (lab.perfsym if reader == "perfsym" else lambda *words: lab.run("perf", *words))(
        "script", "-i", "out.data", *files_of(arm64)[:4], "-F", fields).stdout

    def essence(lines):
        return [[word.split("/P")[0] for word in line.split()] for line in lines]
    assert essence(text.splitlines()) == essence(wanted) and len(wanted) == 11


@pytest.mark.parametrize("strip", [[], ["--strip"]])
def test_strip_drops_recorded_samples(lab, recording, strip):
    recording.write(lab.dir / "perf.data")
    lab.perfsym("inject", "-i", "perf.data", "-o", "out.data", "--itrace=b", *strip,
                *files_of(recording.machine))
    events = lab.perfsym("script", "-i", "out.data", "-F", "event").stdout.split()
    assert set(events) == {"branches:H:"} | (set() if strip else {"dummy:u:"})
