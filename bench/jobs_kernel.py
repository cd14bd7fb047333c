"""How the time grows with the number of BPF programs that come and go."""
import sys
from functools import partial
from pathlib import Path
from typing import Callable

from harness import ROOT, Bench, Jobs, describe

sys.path.append(str(ROOT / "tests"))
from support.kernel import TEXT, KernelRecording, kallsyms  # noqa: E402

COUNTS = (40_000, 400_000)
PROGRAMS = 0xffff800008000000


def write_programs(path: Path, count: int, length: int) -> None:
    """Each is loaded, sampled and unloaded. Without a length it is one that is not JITed."""
    recording = KernelRecording()
    for number in range(count):
        address = PROGRAMS + number * 7919 % count * length if length else TEXT + 0x200
        recording.ksymbol(address, length, f"bpf_prog_{number}")
        recording.hit(address)
        recording.ksymbol(address, length, f"bpf_prog_{number}", unregister=True)
        if number % 1000 == 0:
            recording.round()
    recording.write(path)


def write_described_programs(path: Path, count: int) -> None:
    """As a real kernel has them: all at one address, each with its tag, its code and a line."""
    recording, described = KernelRecording(), []
    for number in range(count):
        name = f"bpf_prog_{number:016x}_filter"
        recording.ksymbol(PROGRAMS, 8, name)
        recording.hit(PROGRAMS)
        recording.ksymbol(PROGRAMS, 8, name, unregister=True)
        described.append(([(PROGRAMS, number.to_bytes(8, "big"), bytes(8))], [(PROGRAMS, 1, 7)]))
        if number % 1000 == 0:
            recording.round()
    recording.bpf_programs(*described, strings=b"\0filter.c\0")
    recording.write(path)


def growth(name: str, write: Callable[[Path, int], None],
           options: str = "") -> Callable[[Bench], str]:
    def job(bench: Bench) -> str:
        (bench.folder / "bpf.kallsyms").write_text(kallsyms())
        parts = []
        for count in COUNTS:
            path = bench.folder / f"bpf-{name}-{count}.data"
            if not path.exists():
                write(path, count)
            measure = bench.best(bench.perfsym,
                                 f"script --kallsyms bpf.kallsyms {options} -i {path.name}")
            parts.append(f"{count} programs: {describe(measure)}")
        return "; ".join(parts)
    return job


JOBS: Jobs = {
    "bpf-interpreted": growth("interpreted", partial(write_programs, length=0)),
    "bpf-jited": growth("jited", partial(write_programs, length=64)),
    "bpf-one-address": growth("described", write_described_programs, "-F +srcline"),
}
