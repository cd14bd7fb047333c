"""Commands that read a recording, beside perf."""
import os
import random
import struct
import sys

from harness import ROOT, Bench, Jobs, Race, describe
from workloads import recording

sys.path.append(str(ROOT / "tests"))
from support import crowds  # noqa: E402

FLAT = "report --stdio --no-inline --no-children -g none"


def race(arguments: str, name: str) -> Race:
    return Race(f"{arguments} -i {name}", recording(name))


def forget_cached_pages(bench: Bench) -> None:
    with open(bench.folder / "fp.data", "rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def many_cpus(bench: Bench) -> None:
    """A million samples from 256 rings, with a thread that changes at every fourth."""
    if (path := bench.folder / "256-cpus.data").exists():
        return
    rec, chance = crowds.begin("ip tid time cpu period callchain"), random.Random(1)
    crowds.map_page(rec, crowds.library(bench.folder / "256-cpus.so"))
    crowds.hit_page(rec)
    sample = bytearray(rec.records.pop())
    for first in range(0, 4000, 100):
        for cpu in range(256):
            for tick in range(first, first + 100):
                time = 2 * 10**9 + tick * 250_000 + chance.randrange(200_000)
                struct.pack_into("<iQI", sample, 20, 1000 + cpu * 4 + tick // 4 % 4, time, cpu)
                rec.records.append(bytes(sample))
        rec.round()
    rec.write(path)


def memory_on_tenfold_input(bench: Bench) -> str:
    parts = []
    for name in ("fp.data", "fp-tenfold.data"):
        recording(name)(bench)
        size = (bench.folder / name).stat().st_size >> 20
        measure = bench.best(bench.perfsym, f"script --no-inline -i {name}")
        parts.append(f"{size} MiB of input: {describe(measure)}")
    return "; ".join(parts)


JOBS: Jobs = {
    "script-fp": race("script --no-inline", "fp.data"),
    "script-build": race("script --no-inline", "build.data"),
    "script-dwarf": race("script --no-inline", "dwarf.data"),
    "script-lines": race("script --inline -F +srcline", "lines.data"),
    "report-graph": race("report --stdio --no-inline", "fp.data"),
    "report-flat": race(FLAT, "fp.data"),
    "report-long": race(FLAT, "fp-tenfold.data"),
    "annotate": race("annotate --stdio", "lines.data"),
    "script-pipe": Race("script --no-inline -i fp.data | cat", recording("fp.data")),
    "script-zstd": race("script --no-inline", "fp-zstd.data"),
    "script-cold": Race("script --no-inline -i fp.data", recording("fp.data"), forget_cached_pages),
    "script-256-cpus": Race("script --no-inline -i 256-cpus.data", many_cpus),
    "report-256-cpus": Race(f"{FLAT} -i 256-cpus.data", many_cpus),
    "inject": race("inject -b -o {home}/out.data", "build.data"),
    "script-tenfold": memory_on_tenfold_input,
}
