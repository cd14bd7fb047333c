import pytest

from support.traces import etm
from support.traces.fixtures import (gaps, inner_branches, machine_fixture, modes, script,
                                     true_modes)
from support.traces.programs import ARM, ARM64, HYPERVISOR_BASE, branches, instructions, moved
from support.traces.recording import TRUNCATED, WITHOUT_FRAMES

machine, thumb = machine_fixture(ARM64), machine_fixture(ARM)
TIMED = etm.CONTEXT_ID | etm.TIMESTAMPS


def of_thread(machine, data, flags=0, **options):
    recording = etm.recording(machine, **options)
    recording.start(7)
    recording.trace(data if flags & WITHOUT_FRAMES else etm.frames(etm.trace_id(0), data), 7,
                    flags=flags)
    recording.exit(7)
    return recording


def by_thread(lines):
    threads = {}
    for who, rest in (line.split(" ", 1) for line in lines):
        threads.setdefault(who, []).append(rest)
    return threads


@pytest.mark.parametrize("options", [{"version": 0}, {"version": 1}, {"version": 2},
                                     {"order": ">"}, {"slide": 0x2a400000}], ids=str)
def test_every_instruction_in_its_mode(lab, machine, options):
    steps = machine.run(irq_at=3, slide=options.get("slide", 0))
    recording = of_thread(machine, etm.encode(steps, 7), **options)
    assert script(lab, recording, "i1i") == instructions(steps)
    assert modes(lab, recording, "i1i") == true_modes(step for step in steps if step.retires)


def test_ete_without_frames_or_context_ids(lab, machine):
    steps = machine.run(irq_at=3)
    recording = of_thread(machine, etm.encode(steps, ete=True), WITHOUT_FRAMES, unit="ete",
                          configuration=0)
    assert script(lab, recording, "i1i", "tid,ip,sym") == [
        "7 " + line for line in instructions(steps)]


@pytest.mark.parametrize("unit", ["etm3", "ptm"])
def test_thumb_code_of_older_units(lab, thumb, unit):
    steps = thumb.run()
    recording = of_thread(thumb, etm.encode_thumb(steps, unit == "ptm"), unit=unit)
    assert script(lab, recording, "i1i", "ip,sym,insnlen") == [
        f"{step.address:x} {step.function} ilen: {len(step.code)}" for step in steps]
    assert inner_branches(lab, recording) == branches(steps)[:-1]


def test_branches_and_their_kinds(lab, machine):
    steps = machine.run()
    recording = of_thread(machine, etm.encode(steps, 7))
    names = {"cond": "jcc", "jump": "jmp", "icall": "call", "ret": "return"}
    assert script(lab, recording, "b", "flags,ip,addr")[1:] == [
        f"{names.get(step.kind, step.kind)} {step.address:x} => {step.to:x}"
        for step in steps[:-1] if step.taken]


def test_interrupt_right_after_a_branch_keeps_the_branch(lab, machine):
    steps = machine.run(irq_at=2)
    assert inner_branches(lab, of_thread(machine, etm.encode(steps, 7))) == branches(steps)[:-1]


def test_guest_is_decoded_and_named_apart_from_the_host(lab, machine):
    steps = machine.run("run_guest")
    recording = of_thread(machine, etm.encode(steps, 7, host_at_el2=True), guest=True,
                          configuration=etm.VMID)
    known = ("user", "kernel", "guest_kernel")
    assert script(lab, recording, "i1i") == instructions(steps, *known)
    assert modes(lab, recording, "i1i") == true_modes(s for s in steps if s.mode in known)
    # The host has code at the guest program's address, which must not be taken for it.
    assert gaps(lab, recording) == [
        f"{machine.address('in_guest'):#x} code 5: Failed to get instruction"]
    ends = [line.split()[1::3] for line in script(lab, recording, "b", "ip,addr,sym")]
    assert ["k_run_guest", "g_main"] in ends and ["g_entry", "k_guest_exit"] in ends


def test_hypervisor_code_is_a_gap(lab, machine):
    steps = machine.run("ask_hypervisor")
    entry = machine.address("h_entry", "hypervisor")
    recording = etm.recording(machine)
    recording.start(7)
    recording.map_app(7, HYPERVISOR_BASE - ARM64.user_base)
    recording.trace(etm.frames(etm.trace_id(0), etm.encode(steps, 7)), 7)
    assert script(lab, recording, "i1i") == instructions(steps, "user", "kernel")
    assert gaps(lab, recording) == [f"{entry:#x} code 5: Failed to get instruction"]


@pytest.mark.parametrize("damage, message", [(etm.OVERFLOW, "Overflow packet"),
                                             (b"\x00\x07", "Bad packet"),
                                             (b"\x30", "Bad packet"),
                                             (b"\x06\x1d\x2d\x01", "Bad packet")])
def test_decoding_resumes_after_a_gap(lab, machine, damage, message):
    steps = machine.run()
    before, after = steps[:8], steps[60:]
    data = etm.Encoder(7).begin(steps[0]).follow(before).put(damage + bytes([0x70] * 40)).bytes()
    recording = of_thread(machine, data + etm.encode(after, 7))
    assert script(lab, recording, "i1i") == instructions(before + after)
    assert [gap.split(": ")[1] for gap in gaps(lab, recording)] == [message]


def test_return_that_the_return_stack_cannot_explain(lab, machine):
    steps = machine.run(irq_at=8)
    damaged = etm.Encoder(7).begin(steps[4]).put(b"\xf7").follow(steps[8:9]).bytes()
    recording = of_thread(machine, damaged + bytes([0x70] * 40) + etm.encode(steps[-3:], 7),
                          configuration=etm.CONTEXT_ID | etm.RETURN_STACK)
    assert script(lab, recording, "i1i") == instructions(steps[4:8] + steps[-3:])


def test_wrapped_buffer_is_decoded_from_its_first_sync(lab, machine):
    steps = machine.run()
    data = etm.frames(etm.trace_id(0), etm.encode(steps, 7) * 2)
    recording = etm.recording(machine, snapshots=True)
    recording.start(7)
    recording.save(data[48:], 0x4000, 7)
    assert script(lab, recording, "i1i") == instructions(steps)


def test_full_buffer_is_reported(lab, machine):
    recording = of_thread(machine, etm.encode(machine.run(), 7), TRUNCATED)
    assert gaps(lab, recording) == ["0 code 8: Lost trace data"]


def test_one_range_saved_in_two_parts(lab, machine):
    steps = machine.run()
    data = etm.frames(etm.trace_id(0), etm.encode(steps, 7))
    recording = etm.recording(machine)
    recording.start(7)
    recording.written(len(data), 7)
    recording.save(data[:96], 0, 7)
    recording.save(data[96:], 96, 7)
    assert script(lab, recording, "i1i") == instructions(steps)


@pytest.mark.parametrize("virtual_time", [False, True])
def test_cpus_that_share_a_sink_are_merged_by_time(lab, machine, virtual_time):
    recording = etm.recording(machine, True, version=2, configuration=TIMED,
                              virtual_time=virtual_time)
    runs = {7: machine.run(), 8: moved(machine.run(), 0x10000)}
    for cpu, tid in enumerate(runs):
        recording.hardware_id(cpu, 5 - cpu)
        recording.start(tid, cpu, distance=0x10000 * cpu)
    first, second = (etm.frames(5 - cpu, etm.encode(runs[tid], tid, time=recording.now + 50 * cpu))
                     for cpu, tid in enumerate(runs))
    recording.trace(second[:64] + first + second[64:], 7, time=recording.now + 5000)
    lines = script(lab, recording, "i1i", "tid,ip,sym")
    assert by_thread(lines) == {str(tid): instructions(run) for tid, run in runs.items()}
    assert [line[0] for line in lines if line.endswith("k_entry")][::3] == list("787878")
    assert set(script(lab, recording, "i1i", "tid,cpu")) == {"7 [000]", "8 [001]"}
    assert "misnamed" not in lab.perfsym("script", "--symfs", machine.folder).stderr
    if virtual_time:
        times = script(lab, recording, "i1i", "time", "--ns")
        assert times == sorted(times) and len(set(times)) == 12


def test_sinks_may_reuse_trace_ids(lab, machine):
    recording = etm.recording(machine, True, version=2)
    for cpu in range(2):
        recording.hardware_id(cpu, 1, sink=cpu + 1)
        recording.start(7 + cpu, cpu)
    for cpu in range(2):
        recording.trace(etm.frames(1, etm.encode(machine.run(), 7 + cpu)), 7 + cpu, cpu)
    assert set(script(lab, recording, "i1i", "tid,cpu")) == {"7 [000]", "8 [001]"}


def test_each_stretch_is_named_as_its_process_was_then(lab, machine):
    steps = machine.run()
    recording = etm.recording(machine, True)
    for name, distance in (("first", 0), ("second", 0x10000)):
        recording.start(7, name=name, distance=distance)
        recording.trace(etm.frames(etm.trace_id(0), etm.encode(moved(steps, distance), 7)), 7)
    assert by_thread(script(lab, recording, "i1i", "comm,ip,sym")) == {
        "first": instructions(steps), "second": instructions(moved(steps, 0x10000))}


def test_branch_stacks_hold_every_branch(lab, machine):
    steps = machine.run()
    lines = script(lab, of_thread(machine, etm.encode(steps, 7)), "i10il2", "period,ip,brstack")
    for line, end in zip(lines, [*range(10, len(steps), 10), len(steps)], strict=True):
        period, address, *stack = line.split()
        assert (int(period), int(address, 16)) == ((end - 1) % 10 + 1, steps[end - 1].address)
        assert [entry.split("/")[:2] for entry in stack] == [
            [hex(step.address), hex(step.to)] for step in steps[:end - 1] if step.taken][:-3:-1]


def test_call_chains(lab, machine):
    lines = script(lab, of_thread(machine, etm.encode(machine.run(), 7)), "i1ig", "comm,ip,sym")
    chains = {tuple(chain.split()[1::2]) for chain in " ".join(lines).split("app")}
    assert ("k_copy", "k_syscall", "k_entry", "work", "_start") in chains
    assert {chain for chain in chains if chain[:1] == ("leaf",)} == {
        ("leaf", "work", "_start"), ("leaf", "_start")}


def test_newer_metadata_is_refused(lab, machine):
    etm_recording = of_thread(machine, etm.encode(machine.run(), 7), version=3)
    etm_recording.write(lab.dir / "perf.data")
    assert "metadata is of version 3" in lab.perfsym("script", check=False).stderr
    assert lab.perfsym("script", "--no-itrace").stdout == ""


def test_flags_are_those_of_the_instruction_itself(lab, machine):
    recording = of_thread(machine, etm.encode(machine.run("dispatch"), 7))
    assert script(lab, recording, "i1i", "flags,sym,ip")[:3] == [
        f"{flags}{machine.address('dispatch') + 4 * number:x} dispatch"
        for number, flags in enumerate(["", "jmp ", ""])]


def test_a_snapshot_that_the_next_repeats_in_full(lab, machine):
    """The sanitizers watch this one: the second buffer is left with a single fragment."""
    steps = machine.run()
    first, second = (etm.frames(etm.trace_id(0), etm.encode(steps, tid)) for tid in (7, 8))
    recording = etm.recording(machine, per_cpu=True, snapshots=True)
    recording.start(7)
    recording.fork(7, 7, tid=8)
    for cpu, data in (0, first), (1, first), (1, first + second):
        recording.save(data, 0, 7, cpu=cpu)
    assert script(lab, recording, "i1i") == instructions(steps) * 3
