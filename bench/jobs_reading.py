"""Commands that read a recording, beside perf."""
from harness import Bench, Jobs, Race, describe
from workloads import recording


def race(arguments: str, name: str) -> Race:
    return Race(f"{arguments} -i {name}", recording(name))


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
    "report-flat": race("report --stdio --no-inline --no-children -g none", "fp.data"),
    "inject": race("inject -b -o {home}/out.data", "build.data"),
    "script-tenfold": memory_on_tenfold_input,
}
