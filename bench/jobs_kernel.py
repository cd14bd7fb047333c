"""How the time grows with the number of BPF programs that come and go."""
import sys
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


def growth(length: int) -> Callable[[Bench], str]:
    def job(bench: Bench) -> str:
        (bench.folder / "bpf.kallsyms").write_text(kallsyms())
        parts = []
        for count in COUNTS:
            path = bench.folder / f"bpf-{length}-{count}.data"
            if not path.exists():
                write_programs(path, count, length)
            measure = bench.best(bench.perfsym, f"script --kallsyms bpf.kallsyms -i {path.name}")
            parts.append(f"{count} programs: {describe(measure)}")
        return "; ".join(parts)
    return job


JOBS: Jobs = {"bpf-interpreted": growth(0), "bpf-jited": growth(64)}
