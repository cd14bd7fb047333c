"""A recording sample by sample. The fields are those of the structs in perfsym.h."""
import enum
import os
from collections.abc import Iterator
from typing import Any, NamedTuple

from perfsym import _native
from perfsym._options import Options, Path, native_options


class Mode(enum.IntEnum):
    UNKNOWN = 0
    KERNEL = 1
    USER = 2
    HYPERVISOR = 3
    GUEST_KERNEL = 4
    GUEST_USER = 5


class BranchFlag(enum.IntFlag):
    PREDICTED = 1
    MISPREDICTED = 2
    IN_TRANSACTION = 4
    ABORTED = 8
    NOT_TAKEN = 16


class Frame(NamedTuple):
    address: int
    function: str | None
    function_offset: int
    reason: str | None  # why there is no function, as a stable word
    reason_text: str | None  # and as a phrase
    object: str | None
    object_offset: int
    build_id: str | None
    file: str | None
    line: int
    inlined: bool  # into the next frame
    mode: int  # compare it with Mode


class Branch(NamedTuple):
    source: Frame
    target: Frame
    cycles: int
    flags: BranchFlag


class Sample(NamedTuple):
    stack: tuple[Frame, ...]  # leaf first
    fields: dict[str, Any]  # a tracepoint's: each is an int, a str or bytes
    branches: tuple[Branch, ...]  # latest first
    time: int  # in nanoseconds
    period: int
    event: str
    comm: str
    pid: int
    tid: int
    cpu: int
    stack_end: str  # why unwinding ended
    stack_joined: bool  # the recorder put it together from two readings
    data_address: int
    physical_address: int
    data_source: int
    weight: int
    weight2: int
    weight3: int


def samples(path: Path = "perf.data", options: Options = Options()) -> Iterator[Sample]:
    """Yields them in time order. A CorruptError comes after every intact one."""
    recording = _native.recording_open(os.fsencode(path), native_options(options))
    while parts := _native.recording_next(recording):
        stack, fields, branches, rest = parts
        yield Sample(tuple(map(Frame._make, stack)), {name: value for name, value in fields},
                     tuple(Branch(Frame._make(source), Frame._make(target), cycles,
                                  BranchFlag(flags))
                           for source, target, cycles, flags in branches), *rest)
