import pytest

from support.traces import spe
from support.traces.fixtures import files_of, gaps, machine_fixture, modes, script, true_modes
from support.traces.programs import ARM64, instructions
from support.traces.recording import AUX

machine = machine_fixture(ARM64)


def of_thread(machine, data, **options):
    recording = spe.recording(machine, **options)
    recording.start(7)
    recording.trace(data, 7)
    return recording


@pytest.mark.parametrize("options", [{"version": 1}, {"version": 2}, {"order": ">"}], ids=str)
def test_every_operation_and_no_other(lab, machine, options):
    steps = machine.run()
    recording = of_thread(machine, bytes(5) + spe.encode(steps), **options)
    assert script(lab, recording, "i1i") == instructions(spe.sampled(steps))
    assert script(lab, recording, "i4i") == instructions(spe.sampled(steps))[3::4]


@pytest.mark.parametrize("start, host_at_el2", [("ask_hypervisor", False), ("_start", True)])
def test_modes_follow_the_exception_level(lab, machine, start, host_at_el2):
    steps = machine.run(start)
    recording = of_thread(machine, spe.encode(steps, host_at_el2=host_at_el2))
    assert modes(lab, recording, "i1i") == true_modes(spe.sampled(steps))


def test_guest_kernel(lab, machine):
    steps = [step for step in machine.run("run_guest") if step.mode != "guest_user"]
    recording = of_thread(machine, spe.encode(steps, host_at_el2=True), guest=True)
    assert script(lab, recording, "i1i") == instructions(spe.sampled(steps))
    assert modes(lab, recording, "i1i") == true_modes(spe.sampled(steps))


def test_data_address_latency_and_events(lab, machine):
    load, store = spe.sampled(machine.run())[2:4]
    data = spe.operation(2, load, source=0xe) + spe.operation(3, store)
    recording = of_thread(machine, data, version=2)
    assert script(lab, recording, "ftM", "event,addr,weight") == [
        *(f"{event}: {spe.DATA_BASE + 16:x} 12"
          for event in ("l1d-access", "tlb-access", "memory")),
        *(f"{event}: {spe.DATA_BASE + 24:x} 13"
          for event in ("l1d-miss", "l1d-access", "tlb-access", "memory"))]
    assert [line.split("|")[1:3] for line in script(lab, recording, "M", "data_src")] == [
        ["OP LOAD", "LVL RAM hit"], ["OP STORE", "LVL L1 miss"]]


def test_branches(lab, machine):
    steps = [step for step in spe.sampled(machine.run()) if step.kind == "cond"][:2]
    recording = of_thread(machine, spe.encode(steps))
    assert script(lab, recording, "bl", "flags,brstack") == [
        f"jcc {steps[0].address:#x}/{steps[0].to:#x}/P/-/-/10/COND/-",
        f"jcc/miss,not_taken/ {steps[1].address:#x}/{steps[1].to:#x}/MN/-/-/11/COND/-"]


def test_cpus_are_merged_by_time_with_their_threads(lab, machine):
    steps = machine.run()
    recording = spe.recording(machine, per_cpu=True)
    recording.start(7)
    recording.start(8)
    start = recording.now
    recording.trace(spe.encode(steps, tid=7, time=start + 1), 0, 0)
    recording.trace(spe.encode(steps, tid=8, time=start + 2), 0, 1)
    assert script(lab, recording, "i1i", "tid,cpu,ip,sym") == [
        f"{who} {line}" for line in instructions(spe.sampled(steps))
        for who in ("7 [000]", "8 [001]")]


def test_damaged_record_is_left_out(lab, machine):
    first, second, third = spe.sampled(machine.run())[:3]
    damaged = spe.operation(1, second)
    recording = of_thread(machine, spe.operation(0, first) + damaged[:9] + b"\x07" + damaged[9:]
                          + spe.operation(2, third))
    assert script(lab, recording, "i1i") == instructions([first, third])
    assert gaps(lab, recording) == [f"{second.address:#x} code 3: Bad packet"]


@pytest.mark.parametrize("letters, message", [("ig", "no call chains"), ("i1iq", "no quick mode"),
                                              ("i5us", "is a count")])
def test_what_spe_lacks_is_refused(lab, machine, letters, message):
    of_thread(machine, spe.encode(machine.run())).write(lab.dir / "perf.data")
    assert message in lab.perfsym("script", f"--itrace={letters}", check=False).stderr


@pytest.mark.parametrize("damage, runs", [("short", 2), ("position", 2), ("position", 0)])
def test_a_malformed_aux_record_costs_no_other(lab, machine, damage, runs):
    steps = machine.run()
    recording = spe.recording(machine)
    recording.start(7)
    if damage == "short":
        recording.raw_record(AUX, bytes(8))
    else:
        recording.save(bytes(16), 2**64 - 8, 7)
    for _ in range(runs):
        recording.trace(spe.encode(steps), 7)
    recording.write(lab.dir / "perf.data")
    done = lab.perfsym("script", *files_of(machine), "--itrace=i1i", "-F", "ip", check=False)
    assert len(done.stdout.splitlines()) == runs * len(spe.sampled(steps))
    assert done.returncode and "perf.data: bad record at offset" in done.stderr
