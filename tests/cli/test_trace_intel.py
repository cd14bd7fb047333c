import struct

import pytest

from support.traces import bts, pt
from support.traces.fixtures import (files_of, gaps, inner_branches, machine_fixture, modes,
                                     script, true_modes)
from support.traces.programs import X86_64, branches, instructions, moved
from support.traces.recording import TRUNCATED

machine = machine_fixture(X86_64)


def of_thread(machine, data, **options):
    recording = pt.recording(machine, **options)
    recording.start(7)
    recording.trace(data, 7)
    return recording


def retired(steps):
    return [step for step in steps if step.retires]


@pytest.mark.parametrize("options", [{}, {"compress_returns": False}, {"psb_every": 7},
                                     {"defer": True}], ids=str)
def test_every_instruction_and_branch(lab, machine, options):
    steps = machine.run("dispatch") if "defer" in options else machine.run(irq_at=3)
    recording = of_thread(machine, pt.encode(steps, **options),
                          compress_returns=options.get("compress_returns", True))
    assert script(lab, recording, "i1i") == instructions(steps)
    assert inner_branches(lab, recording) == branches(steps)
    assert modes(lab, recording, "i1i") == true_modes(retired(steps))
    assert gaps(lab, recording) == []


def test_packets_cut_between_parts(lab, machine):
    steps = machine.run(irq_at=3)
    data = pt.encode(steps)
    recording = pt.recording(machine)
    recording.start(7)
    for start in range(0, len(data), 5):
        recording.trace(data[start:start + 5], 7)
    assert script(lab, recording, "i1i") == instructions(steps)


def test_user_mode_alone(lab, machine):
    steps = machine.run(irq_at=3)
    recording = of_thread(machine, pt.encode(steps, user_only=True))
    assert script(lab, recording, "i1i") == instructions(steps, "user")
    edges = [line for line in script(lab, recording, "b", "flags") if line.startswith("tr")]
    assert edges[:4] == ["tr strt jmp", "tr end async", "tr strt jmp", "tr end syscall"]


def test_guest_kernel_and_guest_user(lab, machine):
    steps = machine.run("run_guest")
    recording = of_thread(machine, pt.encode(steps), guest=True)
    assert script(lab, recording, "i1i") == instructions(steps, "user", "kernel", "guest_kernel")
    lines = script(lab, recording, "b", "flags,ip,addr,sym")
    crossings = [line.split() for line in lines if line.startswith(("vm", "sysret"))]
    assert [(words[0], words[2], words[5]) for words in crossings] == [
        ("vmentry", "k_run_guest", "[unknown]"), ("vmentry", "[unknown]", "g_main"),
        ("sysret", "g_main", "[unknown]"),
        ("vmexit", "g_entry", "[unknown]"), ("vmexit", "[unknown]", "k_guest_exit"),
        ("sysret", "k_return", "run_guest")]
    assert modes(lab, recording, "i1iq") == {"[.]": 3, "[k]": 2, "[g]": 3, "[u]": 1}


def test_quick_mode_needs_no_files(lab, machine):
    steps = machine.run()
    indirect = [step.to for step in steps if step.kind in ("icall", "syscall", "sysret")]
    assert lab.script(of_thread(machine, pt.encode(steps)), "--itrace=i1iq", "-F", "ip") == [
        f"{address:x}" for address in (steps[0].address, *indirect, steps[-1].to)]
    recording = of_thread(machine, pt.encode(steps, psb_every=20))
    assert lab.script(recording, "--itrace=i1iqq", "-F", "ip") == [
        f"{step.address:x}" for step in steps[19::20]]


def test_missing_code_loses_only_itself(lab, machine):
    steps = machine.run()
    recording = of_thread(machine, pt.encode(steps, compress_returns=False),
                          compress_returns=False)
    recording.features[2] = b""
    recording.build_id("[kernel.kallsyms]", bytes(range(20)), "kernel")
    assert script(lab, recording, "i1i") == instructions(steps, "user")
    assert gaps(lab, recording) == [
        f"{machine.address('k_entry', 'kernel'):#x} code 5: Failed to get instruction"] * 3
    warnings = lab.perfsym("script", "--symfs", machine.folder, "--itrace=b").stderr
    assert "gaps: 3 where code is missing" in warnings


def test_overflow(lab, machine):
    steps = machine.run()
    before, after = steps[:8], steps[50:]
    data = pt.Encoder().begin(steps[0]).follow(before).overflow(after[0]).follow(after)
    recording = of_thread(machine, data.end(after[-1]).bytes())
    assert script(lab, recording, "i1i") == instructions(before + after)
    assert gaps(lab, recording) == [f"{steps[8].address:#x} code 7: Overflow packet"]
    assert script(lab, recording, "e-o", "ip") == []


def test_damaged_packet_and_lost_data(lab, machine):
    steps = machine.run()
    start = pt.Encoder().begin(steps[0]).follow(steps[:8]).bytes()
    recording = pt.recording(machine)
    recording.start(7)
    recording.trace(start + b"\x02\xff\x06\x06" + start + b"\x6d\x01", 7, flags=TRUNCATED)
    recording.trace(pt.encode(steps), 7)
    assert script(lab, recording, "i1i") == instructions(steps[:8] * 2 + steps)
    assert [gap.split(": ")[1] for gap in gaps(lab, recording)] == ["Bad packet",
                                                                    "Lost trace data"]


def test_code_that_is_not_what_ran(lab, machine):
    steps = machine.run("dispatch")
    wrong = pt.Encoder().begin(steps[3])
    recording = of_thread(machine, wrong.put(wrong.ip(pt.TIP, steps[0].address)).bytes())
    assert gaps(lab, recording) == [
        f"{steps[3].address:#x} code 6: Trace doesn't match instruction"]


def test_endless_loop_ends(lab, machine):
    encoder = pt.Encoder().synchronize()
    data = encoder.put(encoder.ip(pt.TIP_PGE, machine.address("spin")) + b"\x06").bytes()
    assert gaps(lab, of_thread(machine, data))[0].endswith("Never-ending loop")


def test_overlapping_snapshots_of_a_wrapped_buffer(lab, machine):
    steps = machine.run()
    stream = b"".join(pt.encode(steps, time=1000 * run) for run in range(4))
    length = len(stream) // 4
    recording = pt.recording(machine, snapshots=True)
    recording.start(7)
    recording.save(stream[9:3 * length - 21], 0x1000, 7)
    recording.save(stream[length + 30:], 0x1000, 7)
    assert script(lab, recording, "i1i") == instructions(steps) * 3


def test_a_long_overlap_whose_start_occurs_thousands_of_times(lab, machine):
    steps = machine.run()
    runs = [pt.encode(steps, time=1000 * run) for run in range(3)]
    common = bytes(40) + runs[0] + bytes(40000) + runs[1]
    recording = pt.recording(machine, snapshots=True)
    recording.start(7)
    recording.save(bytes(8000) + common, 0x1000, 7)
    recording.save(common + bytes(9000) + runs[2], 0x1000, 7)
    assert script(lab, recording, "i1i") == instructions(steps) * 3


def test_text_pokes_apply_from_their_time(lab, machine):
    steps = machine.run()
    nop = machine.address("k_copy", "kernel")
    recording = pt.recording(machine, per_cpu=True)
    recording.start(7)
    data = pt.encode(steps, time=recording.now)
    recording.text_poke(nop, b"\x90\x90", b"\x66\x90", time=recording.now + 5000)
    recording.trace(data + pt.encode(steps, time=recording.now), 7, time=recording.now + 5000)
    assert script(lab, recording, "i1i") == instructions(steps) + instructions(
        step for step in steps if step.address != nop + 1)


def test_context_switches_on_several_cpus(lab, machine):
    recording = pt.recording(machine, per_cpu=True)
    runs = {tid: moved(machine.run(), tid << 16) for tid in (7, 8, 9)}
    for tid in runs:
        recording.start(tid, distance=tid << 16)
    streams, start = [b"", b""], recording.now
    for turn, (cpu, tid) in enumerate([(0, 7), (1, 8), (0, 9), (1, 7)], 1):
        # The hardware starts a little before the kernel writes its record.
        streams[cpu] += pt.encode(runs[tid], time=start + 5000 * turn - 5)
        recording.switch(tid, False, cpu=cpu, time=start + 5000 * turn)
        recording.switch(tid, True, cpu=cpu, time=start + 5000 * turn + 2000)
    recording.switch(9, True, time=start + 1)
    for cpu, stream in enumerate(streams):
        recording.trace(stream, 9 - 2 * cpu, cpu, time=start + 30000)
    assert script(lab, recording, "i1i", "tid,ip,sym") == [
        f"{tid} {line}" for tid in (7, 8, 9, 7) for line in instructions(runs[tid])]


def test_code_mapped_after_the_last_timestamp(lab, machine):
    steps = machine.run()
    recording = pt.recording(machine, per_cpu=True)
    recording.start(7)
    data = pt.Encoder(time=recording.now).synchronize().bytes()
    recording.map_app(7, 0x10000)
    recording.trace(data + pt.encode(moved(steps, 0x10000)), 7)
    assert script(lab, recording, "i1i") == instructions(moved(steps, 0x10000))


def test_time_from_mtc_and_cyc_packets(lab, machine):
    address = machine.address("end")
    recording = pt.recording(machine, per_cpu=True, mtc_shift=3)
    recording.start(7)
    tip = pt.Encoder().ip(pt.TIP, address)
    tma, ratio_20, cycles_30 = b"\x02\x73" + struct.pack("<HxH", 0x7fd, 40), b"\x02\x03\x14\0", 243
    recording.trace(pt.PSB + pt.tsc(2 * 10**9) + tma + ratio_20 + pt.PSBEND + tip + b"\x59\x00"
                    + tip + b"\x59\x01" + tip + bytes([cycles_30]) + tip, 7)
    assert script(lab, recording, "i1iq", "time", "--ns") == [
        f"2.{nanoseconds:09}:" for nanoseconds in (0, 260, 1060, 1075)]


def test_notes_and_newer_packets(lab, machine):
    steps = machine.run()
    encoder = pt.Encoder().begin(steps[0]).put(b"\x02\x03\x14\0").follow(steps[:8])
    encoder.put(b"\x02\x92" + b"perf" + encoder.ip(pt.FUP, steps[8].address))
    encoder.put(b"\x02\x63\x81" + b"\x0c\xff\xff\xff\xff" + b"\x02\x33" + b"\x02\x53" + b"\xff" * 9)
    recording = of_thread(machine, encoder.follow(steps[8:]).end(steps[-1]).bytes())
    assert script(lab, recording, "i1i") == instructions(steps)
    assert script(lab, recording, "wp", "event,synth") == [
        "psb: psb offs: 0", "cbr: cbr: 20 freq: 2000 MHz (200%)",
        "ptwrite: IP: 1 payload: 0x66726570 perf"]


def test_aborted_transaction(lab, machine):
    steps = machine.run()
    encoder = pt.Encoder().begin(steps[0])
    encoder.put(b"\x99\x21" + encoder.ip(pt.FUP, steps[1].address))
    encoder.put(b"\x99\x22" + encoder.ip(pt.FUP, steps[3].address))
    encoder.put(encoder.ip(pt.TIP, steps[-2].address)).end(steps[-1])
    assert script(lab, of_thread(machine, encoder.bytes()), "b", "flags") == [
        "tr strt jmp", "call (x)", "tx abrt", "jmp", "tr end async"]


def test_bts_gives_every_branch_in_its_mode(lab, machine):
    steps = machine.run(irq_at=3)
    taken = [step for step in steps if step.taken]
    recording = bts.recording(machine)
    recording.start(7)
    recording.trace(bts.encode(steps), 7)
    assert inner_branches(lab, recording) == branches(steps)
    assert modes(lab, recording, "b") == true_modes(taken)
    assert script(lab, recording, "b", "flags")[:6] == [
        "call", "hw int", "call", "return", "iret", "call"]


@pytest.mark.parametrize("kind, letters, useful", [
    (bts, "i100ie", "b, c, r"), (pt, "M", "i, b, c, r, x, w, p"), (pt, "Z", "i, b, c, r, x, w, p"),
    (pt, "e", None), (bts, "ib", None)], ids=["bts-i", "pt-M", "pt-Z", "pt-e", "bts-ib"])
def test_letters_that_select_nothing_are_told(lab, machine, kind, letters, useful):
    recording = kind.recording(machine)
    recording.start(7)
    recording.trace(kind.encode(machine.run()), 7)
    recording.write(lab.dir / "perf.data")
    told = lab.perfsym("script", *files_of(machine), f"--itrace={letters}").stderr
    assert f"give them for {useful}\n" in told if useful else "select no" not in told
