"""Arm's Statistical Profiling Extension. The nth operation has a latency of 10 + n."""
import struct

from .recording import PMU_TYPE, TraceRecording

RETIRED, L1D_ACCESS, L1D_MISS, TLB_ACCESS, NOT_TAKEN, MISPREDICTED = 2, 4, 8, 0x10, 0x40, 0x80
DATA_BASE = 0xffffe0000000
NEOVERSE_N1 = 0x410fd0c0


def sampled(steps):
    return [step for step in steps
            if step.operation in ("ldr", "str") or step.kind not in (None, "syscall", "irq")]


def code_address(index, mode, address, host_at_el2):
    level = {"kernel": 1 + host_at_el2, "guest_kernel": 1, "hypervisor": 2}.get(mode, 0)
    return struct.pack("<BQ", 0xb0 | index, address & (1 << 56) - 1 | level << 61 | 1 << 63)


def operation(number, step, tid=None, time=None, source=None, host_at_el2=False):
    """Branches that are not taken are mispredicted, and each third access misses the L1 cache."""
    data = code_address(0, step.mode, step.address, host_at_el2)
    if tid is not None:
        data += struct.pack("<BI", 0x64 | host_at_el2, tid)
    if step.kind:
        indirect = step.kind in ("icall", "ijump", "ret", "sysret")
        events = RETIRED | (NOT_TAKEN | MISPREDICTED) * (not step.taken)
        data += bytes([0x4a, (step.kind == "cond") | indirect << 1])
        data += code_address(1, step.to_mode, step.to, host_at_el2)
    else:
        events = RETIRED | L1D_ACCESS | TLB_ACCESS | L1D_MISS * (number % 3 == 0)
        data += bytes([0x49, step.operation == "str"])
        data += struct.pack("<BQ", 0xb2, DATA_BASE + 8 * number)
        data += b"" if source is None else bytes([0x43, source])
    data += struct.pack("<BHBHBH", 0x52, events, 0x99, 3, 0x98, 10 + number)
    return data + (b"\x01" if time is None else struct.pack("<BQ", 0x71, time + 10 * number))


def encode(steps, **options):
    return b"".join(operation(number, step, **options)
                    for number, step in enumerate(sampled(steps)))


def recording(machine, per_cpu=False, version=1, **options):
    metadata = [PMU_TYPE, per_cpu]
    if version == 2:
        metadata = [2, 4, PMU_TYPE, 2]
        for cpu in range(2):
            metadata += [0x1010101010101010, cpu, 4, NEOVERSE_N1, PMU_TYPE, 256, 0]
    return TraceRecording(machine, "arm_spe_0", per_cpu, 4, metadata, per_cpu, **options)
