"""The recordings that most jobs read, made with the system's perf."""
from typing import Callable

from harness import ROOT, Bench

SOURCE = ROOT / "bench/app.cc"
BUILD = f"""g++ -O1 -c -o /dev/null {SOURCE} &
for _ in $(seq 1500); do ls -l /usr/bin/env | sort; done; wait"""

RECORDINGS = {
    "fp.data": "-F 20000 -g -- ./app-fp 13",
    "fp-tenfold.data": "-F 20000 -g -- ./app-fp 130",
    "fp-zstd.data": "-z -F 20000 -g -- ./app-fp 13",
    "dwarf.data": "-F 4000 --call-graph dwarf -- ./app 5",
    "lines.data": "-F 1000 --call-graph dwarf -- ./app 2",
    "build.data": f"-F 10000 -g -- bash -c '{BUILD}'",
}


def build_programs(bench: Bench) -> None:
    for name, flags in (("app", ""), ("app-fp", "-fno-omit-frame-pointer")):
        if not (bench.folder / name).exists():
            bench.shell(f"g++ -O2 -g -pthread {flags} -o {name} {SOURCE}")


def recording(name: str) -> Callable[[Bench], None]:
    def prepare(bench: Bench) -> None:
        build_programs(bench)
        if not (bench.folder / name).exists():
            bench.shell(f"perf record -q -N -m 4096 -e cpu-clock -o new.data {RECORDINGS[name]}\n"
                        f"mv new.data {name}")
    return prepare
