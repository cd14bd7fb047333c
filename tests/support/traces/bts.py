"""Intel Branch Trace Store."""
import struct

from .recording import PMU_TYPE, TraceRecording


def encode(steps):
    return b"".join(struct.pack("<QQQ", step.address, step.to, 0) for step in steps if step.taken)


def recording(machine, **options):
    return TraceRecording(machine, "intel_bts", 0, 2, [PMU_TYPE, 0, 1, 0, 0, 0], False, **options)
