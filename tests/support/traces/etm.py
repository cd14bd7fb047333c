"""CoreSight: ETMv4 and ETE for 64-bit code, PTM and ETMv3 for Thumb code, and their frames."""
import struct

from .recording import PMU_TYPE, TraceRecording

ASYNC = bytes(11) + b"\x80"
TRACE_INFO, TRACE_ON, EXCEPTION_RETURN, OVERFLOW = b"\x01\x01\x00", b"\x04", b"\x07", b"\x00\x05"
CALL, IRQ = 2, 14
CONTEXT_ID, VMID, TIMESTAMPS, RETURN_STACK = 1 << 6, 1 << 7 | 1 << 15, 1 << 11, 1 << 12


def trace_id(cpu):
    return 0x10 + 2 * cpu


def timestamp(ticks):
    return b"\x02" + bytes(ticks >> 7 * i & 0x7f | 0x80 for i in range(8)) + bytes([ticks >> 56])


class Encoder:
    """With `host_at_el2`, the thread is in the VMID. A timestamp is 100 after the one before."""

    def __init__(self, tid=None, time=None, ete=False, host_at_el2=False):
        self.tid, self.time, self.ete, self.host_at_el2 = tid, time, ete, host_at_el2
        self.data, self.atoms, self.last_address = bytearray(), [], 0

    def put(self, packet=b""):
        while self.atoms:
            some, self.atoms = self.atoms[:3], self.atoms[3:]
            header = (0xf6, 0xd8, 0xf8)[len(some) - 1]
            self.data.append(header | sum(taken << i for i, taken in enumerate(some)))
        self.data += packet
        return self

    def bytes(self):
        return bytes(self.put().data)

    def _target(self, address):
        """An address packet, short if the upper bits are those of the one before."""
        if (address ^ self.last_address) >> 17:
            return self._address(0x9d, address)
        self.last_address = address
        return bytes([0x95, 0x80 | address >> 2 & 0x7f, address >> 9 & 0xff])

    def _address(self, header, address):
        self.last_address = address
        return (bytes([header, address >> 2 & 0x7f, address >> 9 & 0x7f])
                + (address >> 16).to_bytes(6, "little"))

    def _enter(self, mode, address):
        level = {"kernel": 1 + self.host_at_el2, "guest_kernel": 1, "hypervisor": 2}.get(mode, 0)
        context = 0x30 | level  # AArch64, not secure
        self.put(self._address(0x85, address))
        if self.tid is None:
            self.put(bytes([context]))
        else:
            self.put(struct.pack("<BI", context | (0x40 if self.host_at_el2 else 0x80), self.tid))

    def stamp(self):
        if self.time is not None:
            self.time += 100
            self.put(timestamp(self.time))
        return self

    def begin(self, step):
        self.put(ASYNC + TRACE_INFO + TRACE_ON)._enter(step.mode, step.address)
        return self

    def follow(self, steps):
        for step in steps:
            if step.kind in ("syscall", "irq"):
                number, back = (IRQ, step.address) if step.kind == "irq" else (CALL,
                                                                               step.address + 4)
                self.put(bytes([6, number << 1 | 1]) + self._address(0x9d, back))
            elif step.kind:
                self.atoms.append(step.taken)
            if step.kind in ("icall", "ijump", "ret"):
                self.put(self._target(step.to))
            elif step.kind in ("syscall", "irq", "sysret"):
                self.put(EXCEPTION_RETURN * (step.kind == "sysret" and not self.ete))
                self._enter(step.to_mode, step.to)
                self.stamp()
        return self


def encode(steps, tid=None, **options):
    return Encoder(tid, **options).begin(steps[0]).follow(steps).stamp().bytes()


def encode_thumb(steps, ptm):
    """ETMv3 has an atom for each instruction, and PTM one for each branch without an address."""
    start = struct.pack("<I", steps[0].address | 1)
    data = bytes(5) + b"\x80\x08" + (start + b"\x29" if ptm else b"\x29" + start)
    for step in steps:
        skipped = step.kind == "cond" and not step.taken
        if not ptm:
            data += b"\xc0" if skipped else b"\x84"
        elif step.kind not in (None, "ret"):
            data += b"\x86" if skipped else b"\x84"
        if step.kind == "ret":
            middle = [0x80 | step.to >> shift & 0x7f for shift in (7, 14, 21)]
            data += bytes([0x81 | step.to & 0x7e, *middle, 0x10 | step.to >> 28])
    return data


def frames(identifier, data):
    """Sixteen bytes each: an ID, fourteen of data, and the low bits of those at even places."""
    out = bytearray()
    for start in range(0, len(data), 14):
        part = data[start:start + 14]
        frame, low_bits = bytearray([identifier << 1 | 1, *part]).ljust(15, b"\0"), 0
        for place in range(2, len(part) + 1, 2):
            low_bits |= (frame[place] & 1) << place // 2
            frame[place] &= 0xfe
        if len(part) % 2:  # change to the null ID at once
            frame[len(part) + 1] = 1
        elif len(part) < 14:  # or after one more byte
            frame[len(part):len(part) + 2] = 1, part[-1]
            low_bits |= 1 << len(part) // 2
        out += frame + bytes([low_bits])
    return bytes(out)


def unit_registers(unit, cpu, configuration):
    if unit in ("etm3", "ptm"):
        return 0x30, [0, trace_id(cpu), 0, 0x411cf312 if unit == "ptm" else 0x410cf250]
    registers = [configuration, trace_id(cpu), 0x28000ea1, 0x4100f423, 0x20001088, 0, 0xcc]
    if unit == "ete":
        return 0x50, [*registers[:3], 0x4100fff0, *registers[4:], 0x47705a13]
    return 0x40, registers


def recording(machine, per_cpu=False, unit="etm4", version=1, configuration=CONTEXT_ID, cpus=2,
              virtual_time=False, snapshots=False, **options):
    metadata = [version, PMU_TYPE << 32 | cpus, snapshots]
    for cpu in range(cpus):
        magic, registers = unit_registers(unit, cpu, configuration)
        registers += [virtual_time] * (version == 2)
        metadata += [magic * 0x0101010101010101, cpu] + [len(registers)] * (version > 0) + registers
    config = sum(1 << bit for bit, cause in ((14, CONTEXT_ID), (15, VMID), (28, TIMESTAMPS))
                 if configuration & cause)
    return TraceRecording(machine, "cs_etm", config, 3, metadata, per_cpu, **options)
