"""Intel Processor Trace."""
import struct

from .recording import PMU_TYPE, TraceRecording

PSB, PSBEND, OVERFLOW, MODE_64BIT = b"\x02\x82" * 8, b"\x02\x23", b"\x02\xf3", b"\x99\x01"
TIP, TIP_PGE, TIP_PGD, FUP = 0x0d, 0x11, 0x01, 0x1d
TSC_BIT, NO_RETURN_COMPRESSION_BIT, MTC_BIT, MTC_PERIOD_BITS = 0x400, 0x800, 0x200, 0x3c000


def tsc(ticks):
    return b"\x19" + ticks.to_bytes(7, "little")


def paging(mode):
    return b"\x02\x43" + (0x100 | mode.startswith("guest")).to_bytes(6, "little")


class Encoder:
    """Time goes up by 10 a step. With `defer`, a TIP waits until the TNT around it is full."""

    def __init__(self, time=None, compress_returns=True, defer=False, user_only=False):
        self.time, self.compress_returns = time, compress_returns
        self.defer, self.user_only = defer, user_only
        self.data, self.outcomes, self.deferred = bytearray(), [], b""
        self.last_ip, self.depth = 0, 0

    def put(self, packet=b""):
        if self.outcomes:
            self.data.append(int("1" + "".join("01"[taken] for taken in self.outcomes) + "0", 2))
        self.data += self.deferred + packet
        self.outcomes, self.deferred = [], b""
        return self

    def bytes(self):
        return bytes(self.put().data)

    def ip(self, header, address):
        """The packet, with as few bytes of the address as will do."""
        changed, self.last_ip = address ^ self.last_ip, address
        size = 2 if changed < 1 << 16 else 4 if changed < 1 << 32 else 6
        return bytes([header | size // 2 << 5]) + struct.pack("<Q", address)[:size]

    def stamp(self):
        return b"" if self.time is None else tsc(self.time)

    def synchronize(self, step=None):
        """A PSB, before `step` or else while tracing is off."""
        self.put(PSB + self.stamp() + MODE_64BIT)
        self.last_ip = self.depth = 0
        if step:
            self.put(paging(step.mode) + self.ip(FUP, step.address))
        return self.put(PSBEND)

    def begin(self, step):
        self.synchronize()
        return self.put(self.ip(TIP_PGE, step.address))

    def end(self, step):
        return self.put(self.ip(FUP, step.to) + bytes([TIP_PGD]))

    def overflow(self, resume):
        self.depth = 0
        return self.put(OVERFLOW + self.ip(FUP, resume.address))

    def _outcome(self, taken):
        self.outcomes.append(taken)
        if len(self.outcomes) == 6:
            self.put()

    def _change_mode(self, step):
        if not step.retires:
            self.put(self.ip(FUP, step.address))
        if step.mode.startswith("guest") != step.to_mode.startswith("guest"):
            self.put(paging(step.to_mode))
        if self.user_only and step.mode == "user":
            self.put(bytes([TIP_PGD]))
        else:
            self.put(self.stamp() + self.ip(TIP_PGE if self.user_only else TIP, step.to))

    def _branch(self, step):
        compressed = step.kind == "ret" and self.compress_returns and self.depth
        if step.kind == "cond" or compressed:
            self._outcome(step.taken)
        elif step.kind in ("icall", "ijump") and self.defer and self.outcomes:
            self.deferred += self.ip(TIP, step.to)
        elif step.kind in ("icall", "ijump", "ret"):
            self.put(self.ip(TIP, step.to))
        self.depth = max(self.depth + (step.kind in ("call", "icall")) - (step.kind == "ret"), 0)

    def follow(self, steps, psb_every=None):
        for number, step in enumerate(steps):
            if psb_every and number % psb_every == psb_every - 1:
                self.synchronize(step)
            if self.time is not None:
                self.time += 10
            if step.mode != step.to_mode or not step.retires:
                self._change_mode(step)
            elif step.mode == "user" or not self.user_only:
                self._branch(step)
        return self


def encode(steps, psb_every=None, **options):
    return Encoder(**options).begin(steps[0]).follow(steps, psb_every).end(steps[-1]).bytes()


def recording(machine, per_cpu=False, compress_returns=True, snapshots=False, mtc_shift=0,
              **options):
    """The TSC ticks 100 times for each tick of the crystal clock, and has a base ratio of 10."""
    config = (0x2001 | TSC_BIT * per_cpu | NO_RETURN_COMPRESSION_BIT * (not compress_returns)
              | mtc_shift << 14)
    metadata = [PMU_TYPE, 0, 1, 0, 1, TSC_BIT, NO_RETURN_COMPRESSION_BIT, 2 * per_cpu, snapshots,
                per_cpu, MTC_BIT, MTC_PERIOD_BITS, 100, 1, 2, 10, 0]
    return TraceRecording(machine, "intel_pt", config, 1, metadata, per_cpu, **options)
